#include "apps/cli/session.h"
#include "tests/support/test_model.h"

namespace pipit::test {
namespace {

/// Two images through an inverted residual block, with much the largest tensors inside.
constexpr const char* block = R"(
  (float[2,91,53,4] x, float[40,4,1,1] w1, float[40,1,3,3] w2, float[5,40,1,1] w3) => (float[] y) {
    t = Transpose<perm = [0, 3, 1, 2]>(x)
    a = Conv(t, w1)
    b = Relu(a)
    [middle] c = Conv<group = 40, pads = [1, 1, 1, 1]>(b, w2)
    d = Conv(c, w3)
    y = Transpose<perm = [0, 2, 3, 1]>(d)
  })";

TEST_CASE("a group runs band by band, and stores none of its inner tensors") {
  const TestModel model(block);
  for (const int threads : {1, 2, 3}) {
    CAPTURE(threads);
    const cli::RunSettings settings{.threads = threads, .kernels = {"simd"}};
    const cli::Session session(model.load(), settings);
    CHECK(std::array{session.joins_next(0), session.joins_next(1), session.joins_next(2)} ==
          std::array{true, true, false});
    CHECK(session.memory().arena_bytes * 5 < model.program().arena_bytes());
    CHECK(model.error(settings) < 1e-5);
  }
}

TEST_CASE("a group runs step by step if one of its kernels has no bands") {
  const TestModel model(block);
  const cli::RunSettings settings{.threads = 2, .kernels = {"simd"}, .pins = {"middle=reference"}};
  CHECK_FALSE(cli::Session(model.load(), settings).joins_next(0));
  CHECK(model.error(settings) < 1e-5);
}

TEST_CASE("the same input and threads give the same bits") {
  const TestModel model(block);
  const auto answer = [&] {
    cli::Session session(model.load(), {.threads = 3});
    session.set_random_inputs();
    session.run();
    const std::span output = floats_of(session.outputs()[0]);
    return std::vector(output.begin(), output.end());
  };
  const std::vector<float> first = answer();
  for (int run = 0; run < 5; ++run) REQUIRE(std::ranges::equal(answer(), first));
}

}  // namespace
}  // namespace pipit::test
