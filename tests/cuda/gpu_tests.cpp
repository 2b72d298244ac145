// These run on a GPU, and on the test double. With neither, the program reports a skip.
#define DOCTEST_CONFIG_IMPLEMENT
#include "apps/cli/session.h"
#include "platforms/cuda/cuda_context.h"
#include "tests/support/models.h"
#include "tests/support/qdq.h"
#include "tests/support/test_model.h"

namespace pipit::test {
namespace {

using compiler::Precision;

constexpr std::array libraries{&pipit_cuda_tiled_kernels, &pipit_cudnn_kernels,
                               &pipit_cuda_plain_kernels};

void expect_on_every_library(const std::string& inputs, const std::string& nodes) {
  CAPTURE(nodes);
  for (const Precision precision : {Precision::f32, Precision::f16}) {
    const TestModel model(fmt::format("({}) => (float[] y) {{ {} }}", inputs, nodes),
                          {.precision = precision});
    for (const std::string& library : cli::library_names(Device::cuda)) {
      CAPTURE(library);
      CHECK(model.error({.kernels = {library}, .device = "cuda"}) <
            (precision == Precision::f32 ? 1e-5 : 3e-3));
    }
  }
}

TEST_CASE("convolutions match the reference kernels") {
  expect_on_every_library("float[2,16,9,11] x, float[16,16,3,3] w1, float[16] w2",
                          "a = Conv<pads = [1, 1, 1, 1]>(x, w1, w2) b = Add(a, x) y = Relu(b)");
  expect_on_every_library(
      "float[1,3,17,19] x, float[37,3,5,3] w",
      "a = Conv<pads = [2, 0, 1, 1], strides = [2, 1], dilations = [1, 2]>(x, w) y = HardSwish(a)");
  expect_on_every_library("float[1,512,4,4] x, float[40,512,3,3] w", "y = Conv(x, w)");
  expect_on_every_library("float[1,8,30] x, float[8,1,5] w1, float[8] w2",
                          "y = Conv<group = 8, pads = [4, 0]>(x, w1, w2)");
  expect_on_every_library("float[1,8,4,5,6] x, float[16,4,2,3,3] w", "y = Conv<group = 2>(x, w)");
  expect_on_every_library("float[1,8,5,6] x, float[8,16,3,2] w1, float[16] w2",
                          "y = ConvTranspose<strides = [2, 2], pads = [1, 0, 0, 0]>(x, w1, w2)");
}

TEST_CASE("a deep quantized convolution runs in int8, for any zero point and padding") {
  for (const auto& [zero_point, window] : {std::pair{0, "pads = [1, 1, 1, 1]"},
                                           {131, "pads = [2, 0, 1, 3], strides = [2, 1]"},
                                           {255, "dilations = [1, 2]"}}) {
    CAPTURE(zero_point);
    const TestModel model(fmt::format(
        "(float[2,64,5,6] x, float[16,64,3,3] w1, float[16] w2) => (float[] y) {{ {} {} "
        "c = Conv<{}>(q, k, w2) y = Relu(c) }}",
        rounding("q", "x", 0.01, zero_point), rounded_weights("k", "w1"), window));
    const cli::Session session(model.load(), {.device = "cuda"});
    std::string kernels;
    for (size_t step = 0; step < session.program().steps()->size(); ++step)
      kernels += session.kernel_of(step) + " ";
    CHECK(doctest::String(kernels.c_str()) == doctest::Contains("cudnn:int8_"));
    CHECK(model.error({.device = "cuda"}) < 1e-5);
    CHECK(model.error({.kernels = {"cuda-tiled"}, .device = "cuda"}) < 3e-3);
  }
}

TEST_CASE("pools match the reference kernels") {
  expect_on_every_library(
      "float[2,8,9,9] x",
      "y = MaxPool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 0, 1, 1]>(x)");
  expect_on_every_library(
      "float[1,8,4,6,6] x",
      "y = AveragePool<kernel_shape = [2, 3, 3], pads = [0, 1, 1, 0, 1, 1]>(x)");
  expect_on_every_library("float[2,7,7,24] x",
                          "t = Transpose<perm = [0, 3, 1, 2]>(x) y = GlobalAveragePool(t)");
}

TEST_CASE("products, lanes and cells match the reference kernels") {
  expect_on_every_library("float[2,3,37,16] x, float[2,3,16,45] z, float[45] w",
                          "a = MatMul(x, z) b = Softmax(a) y = LayerNormalization(b, w, w)");
  expect_on_every_library("float[5,1500] x",
                          "one = Constant<value_int = 1>() k = Constant<value_ints = [9]>() a = "
                          "Softmax(x) b = CumSum(a, one) y, i = TopK(b, k)");
  expect_on_every_library("float[6,2,5] x, float[1,28,5] w1, float[1,28,7] w2",
                          "y = LSTM<hidden_size = 7>(x, w1, w2)");
}

TEST_CASE("a caller's stream queues runs whose tensors stay on the device") {
  Context owner, borrower;
  REQUIRE(owner.create_cuda().ok());
  const auto& gpu = cuda::CudaContext::of(*owner.get());
  REQUIRE(borrower.create_cuda({.stream = gpu.stream()}).ok());
  const TestModel compiled("(float[1] x, float[1] total) => (float[1] sum) { sum = Add(x, total) }",
                           {.import = {.states = {{"sum", "total"}}}});
  const Model model = compiled.load();
  Instance instance;
  pipit_tensor input{}, output{};
  REQUIRE(instance.create(model, {borrower, libraries}).ok());
  REQUIRE(instance.input(0, input).ok());
  REQUIRE(instance.output(0, output).ok());

  const Turn turn(*owner.get());
  const float three = 3;
  float result = 0;
  REQUIRE(gpu.driver().cuMemcpyHtoDAsync(std::bit_cast<CUdeviceptr>(input.device_data), &three,
                                         sizeof three, gpu.stream()) == CUDA_SUCCESS);
  for (int run = 0; run < 5; ++run)
    REQUIRE(instance.start(PIPIT_INPUTS_ON_DEVICE | PIPIT_OUTPUTS_ON_DEVICE).ok());
  REQUIRE(gpu.driver().cuMemcpyDtoHAsync(&result, std::bit_cast<CUdeviceptr>(output.device_data),
                                         sizeof result, gpu.stream()) == CUDA_SUCCESS);
  REQUIRE(instance.wait().ok());
  CHECK(result == 15);

  floats_of(input)[0] = 2;
  REQUIRE(instance.reset_state().ok());
  REQUIRE(instance.run().ok());
  CHECK(floats_of(output)[0] == 2);
}

TEST_CASE("a frame on the device gives the input that the host makes of it") {
  constexpr int32_t width = 131, height = 78, stride = 132;
  for (const bool antialias : {false, true}) {
    // The second input is memory that both sides reach.
    const TestModel compiled(
        "(float[1,3,40,48] x, uint8[117,132] frame) => (float[] y) { y = Neg(x) }",
        {.vision = compiler::VisionOptions{.mean = {10, 20, 30},
                                           .fit = fb::Fit::letterbox,
                                           .fill = 114,
                                           .antialias = antialias}});
    cli::Session session(compiled.load(), {.device = "cuda"});
    const pipit_tensor memory = session.inputs()[1];
    auto* const bytes = static_cast<uint8_t*>(memory.data);
    for (size_t index = 0; index < memory.bytes; ++index)
      bytes[index] = static_cast<uint8_t>(index * index % 251);
    const auto answer = [&](const void* planes, int is_on_device, unsigned flags) {
      const auto* const luma = static_cast<const uint8_t*>(planes);
      pipit_frame_map map{};
      std::ranges::fill(floats_of(session.inputs()[0]), 0.0F);
      session.run();
      cli::check(session.instance().set_frame({PIPIT_NV12,
                                               width,
                                               height,
                                               {luma, luma + ptrdiff_t{stride} * height},
                                               {stride, stride},
                                               1,
                                               0,
                                               is_on_device},
                                              map, {.flags = flags}));
      session.run(flags);
      const std::span output = floats_of(session.outputs()[0]);
      return std::vector(output.begin(), output.end());
    };
    const std::vector<float> expected = answer(bytes, 0, 0);
    for (const unsigned flags : {0U, PIPIT_INPUTS_ON_DEVICE})
      CHECK(std::ranges::equal(answer(memory.device_data, 1, flags), expected,
                               [](float a, float b) { return std::abs(a - b) < 1e-3F; }));
  }
}

TEST_CASE("an index out of range fails its own run and no other") {
  const TestModel compiled("(int64[1] i, float[4,2] w) => (float[1,2] y) { y = Gather(w, i) }");
  cli::Session session(compiled.load(), {.device = "cuda"});
  for (const int64_t index : {3, 4, -4}) {
    *static_cast<int64_t*>(session.inputs()[0].data) = index;
    CHECK(session.instance().run().code() == (index < 4 ? PIPIT_OK : PIPIT_INVALID_INPUT));
  }
}

std::vector<std::byte> exported_plans(const Context& context) {
  size_t size = 0;
  cli::check(Status::of(pipit_cuda_export_plans, context.get(), nullptr, 0, &size));
  std::vector<std::byte> plans(size);
  cli::check(Status::of(pipit_cuda_export_plans, context.get(), plans.data(), size, &size));
  return plans;
}

TEST_CASE("exported plans serve another context, and damaged ones are built again") {
  const TestModel compiled(small_network, {.precision = Precision::f16});
  const Model model = compiled.load();
  const auto answer_on = [&](const Context& context) {
    Instance instance;
    pipit_tensor input{}, output{};
    cli::check(instance.create(model, {context, std::span(libraries).last(2)}));
    cli::check(instance.input(0, input));
    cli::check(instance.output(0, output));
    std::ranges::fill(floats_of(input), 0.25F);
    cli::check(instance.run());
    return std::vector(floats_of(output).begin(), floats_of(output).end());
  };
  Context first;
  REQUIRE(first.create_cuda().ok());
  const size_t none = exported_plans(first).size();
  const std::vector<float> expected = answer_on(first);
  std::vector<std::byte> plans = exported_plans(first);
  REQUIRE(plans.size() > none);

  for (const bool is_damaged : {false, true}) {
    if (is_damaged) plans.back() ^= std::byte{1};
    Context second;
    REQUIRE(second.create_cuda().ok());
    REQUIRE(Status::of(pipit_cuda_import_plans, second.get(), plans.data(), plans.size()).ok());
    CHECK((exported_plans(second).size() == none) == is_damaged);
    CHECK(answer_on(second) == expected);
  }
}

}  // namespace
}  // namespace pipit::test

int main(int count, char** words) {
  // It also keeps the GPU started from one test to the next.
  pipit::Context probe;
  if (const pipit::Status status = probe.create_cuda(); !status.ok()) {
    std::printf("skipped: %s\n", status.message());
    return 77;
  }
  return doctest::Context(count, words).run();
}
