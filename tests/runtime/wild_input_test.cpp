// Sound models, and data that is not.
#include "apps/cli/session.h"
#include "tests/support/made_steps.h"
#include "tests/support/qdq.h"
#include "tests/support/test_model.h"

namespace pipit::test {
namespace {

using Limits = std::numeric_limits<float>;
constexpr std::array wild_reals{Limits::quiet_NaN(), Limits::infinity(), -Limits::infinity(),
                                Limits::max(), Limits::lowest()};

/// All of one wild value for an `index` of `wild_reals`, and past those a mixture.
void fill_wildly(const pipit_tensor& tensor, size_t index) {
  for (size_t place = 0; float& value : floats_of(tensor))
    value = wild_reals[index < wild_reals.size() ? index : place++ % wild_reals.size()];
}

std::string output_bytes(const cli::Session& session) {
  std::string bytes;
  for (const pipit_tensor& output : session.outputs())
    bytes.append(static_cast<const char*>(output.data), output.bytes);
  return bytes;
}

void expect_no_lasting_harm(const std::string& graph) {
  CAPTURE(graph);
  const TestModel model(graph, {.devices = {Device::cpu}});
  for (const std::string& library : cli::library_names(Device::cpu)) {
    CAPTURE(library);
    cli::Session session(model.load(), {.threads = 2, .kernels = {library}});
    const auto tame_answer = [&] {
      session.set_random_inputs();
      session.run();
      return output_bytes(session);
    };
    const std::string before = tame_answer();
    for (size_t index = 0; index <= wild_reals.size(); ++index) {
      for (const pipit_tensor& input : session.inputs()) fill_wildly(input, index);
      CHECK(session.instance().run().ok());
    }
    CHECK((tame_answer() == before));
  }
}

TEST_CASE("NaN and infinite inputs run, and leave no trace in the next run") {
  expect_no_lasting_harm(R"((float[1,4,6,6] x, float[1,3,3,2] grid, float[8,4,3,3] w)
      => (float[] a, float[] b, int64[] c, float[] d, int64[] e, int32[] f, uint64[] g, float[] h,
          float[] i, float[] j, float[] k, float16[] l) <int64[1] two = {2}> {
    m = Conv(x, w) n = MaxPool<kernel_shape = [2, 2]>(m) a = Softmax(n)
    b = GridSample<mode = "cubic", padding_mode = "reflection">(x, grid)
    c = ArgMax<axis = -1>(x) d, e = TopK(x, two) f = Cast<to = 6>(x) g = Cast<to = 13>(x)
    h = GridSample<padding_mode = "border">(x, grid) i = GridSample<mode = "nearest">(x, grid)
    j = Mod<fmod = 1>(x, x) k = Mish(x) l = Cast<to = 10>(x) })");
  expect_no_lasting_harm(R"((float[3,2,4] x, float[1,20,4] w1, float[1,20,5] w2) => (float[] y) {
    y = LSTM<hidden_size = 5>(x, w1, w2) })");
  expect_no_lasting_harm("(float[1,8,6,6] x, float[16,8,3,3] w) => (float[] y) {" +
                         rounding("a", "x", 0.01, 128) + rounded_weights("k", "w") +
                         "b = Conv(a, k)" + rounding("c", "b", 0.05, 100) + "d = Sigmoid(c)" +
                         rounding("y", "d", 0.004, 0) + "}");
}

TEST_CASE("each op that takes indices fails on one that is out of range") {
  for (const std::string graph :
       {"(int64[1,1] i, float[4,4] x) => (float[] y) { y = GatherElements(x, i) }",
        "(int64[1,2] i, float[4,4] x) => (float[] y) { y = GatherND(x, i) }",
        "(int64[1,1] i, float[4,4] x, float[1,1] u) => (float[] y) { y = ScatterElements(x, i, u) "
        "}",
        "(int64[1,1] i, float[4,4] x, float[1,4] u) => (float[] y) { y = ScatterND(x, i, u) }"}) {
    CAPTURE(graph);
    const TestModel model(graph);
    cli::Session session(model.load(), {});
    for (const int64_t index :
         {int64_t{3}, int64_t{4}, int64_t{-5}, int64_t{1} << 32, INT64_MAX, INT64_MIN}) {
      session.set_random_inputs();
      *static_cast<int64_t*>(session.inputs()[0].data) = index;
      CHECK(session.instance().run().code() == (index == 3 ? PIPIT_OK : PIPIT_INVALID_INPUT));
    }
  }
}

TEST_CASE("for NaN and infinite outputs, the decoders fail or give finite boxes") {
  using enum fb::Decoder;
  using Shapes = std::vector<Tensor>;
  const Shapes pair{tensor_at(0, {1, 21, 3}), tensor_at(1024, {1, 21, 4})};
  for (const auto& [decoder, outputs] :
       std::initializer_list<std::pair<fb::Decoder, Shapes>>{{yolov5, {tensor_at(0, {1, 63, 7})}},
                                                             {yolov8, {tensor_at(0, {1, 6, 21})}},
                                                             {yolox, {tensor_at(0, {1, 21, 7})}},
                                                             {rows, {tensor_at(0, {1, 21, 6})}},
                                                             {ssd, pair},
                                                             {detr, pair},
                                                             {rtdetr, pair}}) {
    EditableModel detector;
    detector.recipe = {{0}, {1}};
    detector.decoder = decoder;
    EditableProgram& program = detector.programs.emplace_back();
    program.inputs = {{"image", tensor_at(0, {1, 3, 32, 32})}};
    for (const Tensor& output : outputs) program.outputs.push_back({"", output});
    fit_regions(detector);
    const std::vector<std::byte> file = detector.file();
    Model model;
    REQUIRE(model.load(file).ok());
    cli::Session session(std::move(model), {.threads = 1});
    for (size_t index = 0; index <= wild_reals.size(); ++index) {
      for (const pipit_tensor& output : session.outputs()) fill_wildly(output, index);
      std::array<pipit_detection, 8> room{};
      std::span<pipit_detection> found;
      const Status status =
          session.instance().decode_boxes({1, 1, 0, 0, {0, 0, 32, 32}}, room, found);
      REQUIRE((status.ok() || status.code() == PIPIT_INVALID_INPUT));
      for (const pipit_detection& box : found) {
        CHECK(std::isfinite(box.left + box.top + box.right + box.bottom));
        CHECK((box.best.score >= 0 && box.best.score <= 1));
      }
    }
  }
}

}  // namespace
}  // namespace pipit::test
