// The linker sends every allocation of statically linked code, which is all of ours, through the
// wrappers here. oneDNN's own show in the heap's total.

#include <atomic>

#include "apps/cli/session.h"
#include "apps/train/trainer.h"
#include "tests/support/models.h"
#include "tests/support/test_model.h"

namespace {

std::atomic<int64_t>& allocations() {
  static std::atomic<int64_t> count = 0;
  return count;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker's names
// Two arguments cover every function that tests/CMakeLists.txt wraps.
#define COUNT_CALLS(name)                              \
  extern "C" void* __real_##name(size_t, size_t);      \
  extern "C" void* __wrap_##name(size_t a, size_t b) { \
    ++allocations();                                   \
    return __real_##name(a, b);                        \
  }
COUNT_CALLS(malloc)
COUNT_CALLS(calloc)
COUNT_CALLS(realloc)
COUNT_CALLS(aligned_alloc)
COUNT_CALLS(_Znwm)
COUNT_CALLS(_Znam)
COUNT_CALLS(_ZnwmSt11align_val_t)
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace pipit::test {
namespace {

TEST_CASE("a run allocates nothing in our code") {
  const TestModel model(small_network);
  REQUIRE(allocations() > 0);
  for (const std::string& library : cli::library_names(Device::cpu)) {
    cli::Session session(model.load(), {.threads = 2, .kernels = {library}});
    session.set_random_inputs();
    const int64_t before = allocations();
    for (int run = 0; run < 20; ++run) session.run();
    const int64_t ours = allocations() - before;
    CHECK(ours == 0);
  }
}

TEST_CASE("nor does a step of training") {
  const TestModel source(R"(
    (float[1,3,16,16] x, float[8,3,3,3] w1, float[8,8,3,3] w2, float[8,4] w3) => (float[1,4] y) {
      a = Conv(x, w1) b = MaxPool<kernel_shape = [2, 2]>(a) c = Conv(b, w2)
      d = GlobalAveragePool(c) e = Flatten(d) y = MatMul(e, w3) })",
                         {.training = compiler::TrainingOptions{.batch = 2}});
  const Model model = source.load();
  const cli::Backend backend({.threads = 2});
  train::Trainer trainer(model, backend);
  std::ranges::fill(floats_of(trainer.input()), 0.5F);
  const std::array<int32_t, 2> classes{1, 3};
  const int64_t before = allocations();
  const float first = trainer.step(classes, 0.001F);
  float last = first;
  for (int step = 0; step < 20; ++step) last = trainer.step(classes, 0.001F);
  const int64_t ours = allocations() - before;
  CHECK(ours == 0);
  CHECK(last < first);
}

TEST_CASE("nor do frames and decoders") {
  const TestModel model(
      R"((float[1,3,64,64] x, float[6,3,8,8] w) => (float[] y)
         <int64[3] s = {1, 6, 64}, float[6,1] units = {64, 64, 64, 64, 1, 1}> {
           c = Conv<strides = [8, 8]>(x, w)
           rows = Reshape(c, s)
           shares = Sigmoid(rows)
           y = Mul(shares, units) })",
      {.vision = compiler::VisionOptions{.std = {255}, .decoder = fb::Decoder::yolov8}});
  cli::Session session(model.load(), {.threads = 2, .kernels = {"simd"}});
  const std::vector<uint8_t> grey(size_t{640} * 480, 200);
  std::array<pipit_detection, 8> room{};
  std::span<pipit_detection> boxes;
  pipit_frame_map map{};
  const int64_t before = allocations();
  cli::check(session.instance().set_frame({PIPIT_GREY, 640, 480, {grey.data()}}, map));
  session.run();
  cli::check(session.instance().decode_boxes(map, room, boxes, {.score = -1e9F}));
  const int64_t ours = allocations() - before;
  CHECK(ours == 0);
  CHECK_FALSE(boxes.empty());
}

}  // namespace
}  // namespace pipit::test
