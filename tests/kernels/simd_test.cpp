#include <fmt/format.h>

#include <random>

#include "apps/cli/session.h"
#include "tests/support/test_model.h"

namespace pipit::test {
namespace {

/// On every instruction set that this CPU has, and on several numbers of threads.
void expect_simd(const std::string& graph, const std::string& kernel) {
  CAPTURE(graph);
  const TestModel model(graph, {.devices = {Device::cpu}});
  for (const auto& [limit, threads] : {std::pair{"baseline", 3}, {"avx2", 1}, {"avx512", 2}}) {
    CAPTURE(limit);
    setenv("PIPIT_MAX_ISA", limit, 1);
    const cli::RunSettings settings{.threads = threads, .kernels = {"simd"}};
    CHECK(cli::Session(model.load(), settings).kernel_of(0) == "simd:" + kernel);
    CHECK(model.error(settings) < 1e-5);
  }
  unsetenv("PIPIT_MAX_ISA");
}

struct RandomLayers {
  std::mt19937 random{2};

  int between(int low, int high) { return std::uniform_int_distribution(low, high)(random); }

  /// A channels-last convolution with a bias and one of several epilogues.
  std::string convolution(int least_side, int inputs, int outputs, int size,
                          const std::string& attributes, int groups = 1) {
    const std::array epilogues{"y = Identity(c)", "y = Relu(c)", "s = Sigmoid(c) y = Mul(c, s)",
                               "s = Sub(w3, c) y = Sin(s)"};
    return fmt::format(
        "(float[{},{},{},{}] x, float[{},{},{},{}] w1, float[{}] w2, float[{},1,1] w3) => (float[] "
        "y) {{ t = Transpose<perm = [0, 3, 1, 2]>(x)"
        " c = Conv<group = {}, pads = [{}, {}, {}, {}]{}>(t, w1, w2) {} }}",
        between(1, 2), between(least_side, 22), between(least_side, 22), inputs, outputs,
        inputs / groups, size, size, outputs, outputs, groups, between(0, size / 2),
        between(0, size / 2), between(0, size / 2), between(0, size / 2), attributes,
        epilogues[between(0, inputs * size * size > 100 ? 2 : 3)]);
  }
};

TEST_CASE_FIXTURE(RandomLayers, "Winograd matches the reference kernel at odd sizes") {
  for (int trial = 0; trial < 16; ++trial)
    expect_simd(convolution(8, between(16, 40), between(8, 80), 3, ""), "winograd");
}

TEST_CASE_FIXTURE(RandomLayers, "direct convolution matches the reference kernel at odd sizes") {
  for (int trial = 0; trial < 16; ++trial) {
    expect_simd(convolution(9, between(1, 12), between(1, 150), 1 + 2 * between(0, 2),
                            trial % 2 == 0 ? ", strides = [2, 2]" : ", dilations = [1, 2]"),
                "direct");
  }
}

TEST_CASE_FIXTURE(RandomLayers, "depthwise convolution matches the reference kernel at odd sizes") {
  const std::array variants{"", "", ", strides = [2, 2]", ", dilations = [2, 2]"};
  for (int trial = 0; trial < 16; ++trial) {
    const int channels = trial == 0 ? 530 : between(16, 50);
    expect_simd(
        convolution(9, channels, channels, 3 + 2 * between(0, 1), variants[trial % 4], channels),
        "depthwise");
  }
}

TEST_CASE("products, rows and cells match the reference kernels") {
  expect_simd(
      "(float[3,13,37] x, float[3,37,141] z, float[141] w) => (float[] y) { p = MatMul(x, z) b = "
      "Add(p, w) y = Gelu(b) }",
      "product");
  expect_simd("(float[7,1037] x, float[1037] w) => (float[] y) { y = LayerNormalization(x, w, w) }",
              "rows");
  expect_simd(
      "(float[2,131,70] x) => (float[] y) <int64[1] axes = {1}> { y = ReduceMean(x, axes) }",
      "mean");
  expect_simd("(float[7,37] x) => (float[] y) { y = Softmax(x) }", "rows");
  expect_simd("(float[3001] x, float[1] w) => (float[] y) { a = Exp(x) b = Mul(a, w) y = Tanh(b) }",
              "chain");
  expect_simd(
      "(float[9,2,5] x, float[1,76,5] w1, float[1,76,19] w2) => (float[] y) { y = LSTM<hidden_size "
      "= 19>(x, w1, w2) }",
      "product");
}

TEST_CASE("the vector exponential holds from underflow to overflow") {
  const TestModel model("(float[4001] x) => (float[] y) { y = Exp(x) }");
  cli::Session session(model.load(), {.kernels = {"simd"}});
  const std::span x = floats_of(session.inputs()[0]), y = floats_of(session.outputs()[0]);
  for (int i = 0; i < std::ssize(x); ++i) x[i] = static_cast<float>(i - 2000) * 0.0501F;
  x[0] = -INFINITY;
  x[1] = NAN;
  session.run();
  CHECK(y[0] == 0);
  CHECK(std::isnan(y[1]));
  for (size_t i = 2; i < x.size(); ++i) {
    const float exact = std::exp(x[i]);
    REQUIRE((y[i] == exact || std::abs(y[i] - exact) <= 4e-7F * exact + 1e-37F));
  }
}

}  // namespace
}  // namespace pipit::test
