#include <fmt/ranges.h>

#include <random>

#include "apps/cli/session.h"
#include "tests/support/test_model.h"

namespace pipit::test {
namespace {

/// On every instruction set that this CPU has, and on several numbers of threads.
void expect_simd(const std::string& graph, const std::string& kernel, size_t step = 0) {
  CAPTURE(graph);
  const TestModel model(graph, {.devices = {Device::cpu}});
  for (const auto& [limit, threads] : {std::pair{"baseline", 3}, {"avx2", 1}, {"avx512", 2}}) {
    CAPTURE(limit);
    setenv("PIPIT_MAX_ISA", limit, 1);
    const cli::RunSettings settings{.threads = threads, .kernels = {"simd"}};
    CHECK(cli::Session(model.load(), settings).kernel_of(step) == "simd:" + kernel);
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
        between(1, 2), between(least_side, least_side + 14), between(least_side, least_side + 14),
        inputs, outputs, inputs / groups, size, size, outputs, outputs, groups,
        between(0, size / 2), between(0, size / 2), between(0, size / 2), between(0, size / 2),
        attributes, epilogues[between(0, inputs * size * size > 100 ? 2 : 3)]);
  }
};

TEST_CASE_FIXTURE(RandomLayers, "Winograd matches the reference kernel at odd sizes") {
  for (int trial = 0; trial < 16; ++trial)
    expect_simd(convolution(8 + trial, between(24, 70), between(24, 90), 3, ""), "winograd");
}

TEST_CASE_FIXTURE(RandomLayers, "direct convolution matches the reference kernel at odd sizes") {
  for (int trial = 0; trial < 16; ++trial) {
    expect_simd(convolution(9, between(1, 12), between(1, 150), 1 + 2 * between(0, 2),
                            trial % 2 == 0 ? ", strides = [2, 2]" : ", dilations = [1, 2]"),
                "direct");
  }
}

TEST_CASE_FIXTURE(RandomLayers, "depthwise convolution matches the reference kernel at odd sizes") {
  const std::array variants{"", ", strides = [2, 2]", ", dilations = [2, 3]", ", strides = [1, 3]"};
  for (int trial = 0; trial < 16; ++trial) {
    const int channels = trial == 0 ? 530 : between(2, 50), size = 3 + trial / 4 * 2;
    expect_simd(convolution(3 * size, channels, channels, size, variants[trial % 4], channels),
                "depthwise");
  }
}

TEST_CASE_FIXTURE(RandomLayers, "grouped convolution matches the reference kernel at odd sizes") {
  for (int trial = 0; trial < 6; ++trial) {
    const int groups = between(2, 4);
    expect_simd(convolution(5, groups * between(2, 20), groups * between(2, 70), 1 + trial % 2 * 2,
                            "", groups),
                "direct");
  }
}

TEST_CASE_FIXTURE(RandomLayers, "pools match the reference kernel at odd sizes") {
  const std::array ops{"MaxPool<", "AveragePool<", "AveragePool<count_include_pad = 1, "};
  for (int trial = 0; trial < 12; ++trial) {
    const int size = between(2, 5);
    expect_simd(
        fmt::format(
            "(float[2,{},{},{}] x) => (float[] y) {{ t = Transpose<perm = [0, 3, 1, 2]>(x) y = {}"
            "kernel_shape = [{}, {}], strides = [{}, {}], pads = [{}, {}, 1, 1]>(t) }}",
            between(5, 20), between(5, 20), between(2, 90), ops[trial % 3], size, size,
            between(1, 3), between(1, 3), between(0, size - 1), between(0, size - 1)),
        "window");
  }
}

TEST_CASE_FIXTURE(RandomLayers, "copies match the reference kernel in every order of axes") {
  std::array order{0, 1, 2, 3};
  while (std::ranges::next_permutation(order).found) {
    expect_simd(
        fmt::format("(float[2,{},{},{}] x) => (float[] y) {{ y = Transpose<perm = {}>(x) }}",
                    between(2, 4), between(2, 40), between(2, 40), order),
        "boxes");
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
      "pixels");
  expect_simd("(float[7,37] x) => (float[] y) { y = Softmax(x) }", "rows");
  expect_simd("(float[3001] x, float[1] w) => (float[] y) { a = Exp(x) b = Mul(a, w) y = Tanh(b) }",
              "rows");
  for (const char* op : {"ArgMax", "ArgMin"}) {
    expect_simd(fmt::format("(float[3,50,21] x) => (int64[] y) {{ y = {}<axis = 2>(x) }}", op),
                "rows");
    // With ties, and with NaN.
    for (const char* before : {"Relu", "Sqrt"})
      expect_simd(fmt::format("(float[150,5] x) => (int64[] y) {{ a = {}(x) y = {}<axis = 1>(a) }}",
                              before, op),
                  "rows", 1);
  }
  expect_simd("(float[300,3] x) => (float[] y) { y = Softmax(x) }", "rows");
  expect_simd("(float[2,21,37] x) => (float[] y) { y = Softmax<axis = 1>(x) }", "columns");
  expect_simd(
      "(float[2,70,90,19] x, float[19] w) => (float[] y) { t = Transpose<perm = [0, 3, 1, 2]>(x) n "
      "= InstanceNormalization(t, w, w) y = Relu(n) }",
      "columns");
  expect_simd(
      "(float[2,9,30,19] x, float[19] w) => (float[] y) { t = Transpose<perm = [0, 3, 1, 2]>(x) n "
      "= InstanceNormalization(t, w, w) c = Concat<axis = 3>(n, t) y = Transpose<perm = [0, 2, 3, "
      "1]>(c) }",
      "columns");
  for (const auto& [gates, op] :
       {std::pair{1, "RNN<"}, {3, "GRU<"}, {3, "GRU<linear_before_reset = 1, "}, {4, "LSTM<"}}) {
    expect_simd(fmt::format("(float[9,2,5] x, float[1,{0},5] w1, float[1,{0},19] w2, float[1,{1}] "
                            "w3) => (float[] y) {{ y = {2}hidden_size = 19>(x, w1, w2, w3) }}",
                            19 * gates, 38 * gates, op),
                "rows", 1);
  }
}

TEST_CASE("transposed convolutions, and those on clips, match the reference kernels") {
  expect_simd(
      "(float[2,5,7,18] x, float[18,35,4,3] w1, float[70] w2) => (float[] y) { t = Transpose<perm "
      "= [0, 3, 1, 2]>(x) y = ConvTranspose<group = 2, strides = [2, 3], dilations = [1, 2], pads "
      "= [1, 0, 2, 1]>(t, w1, w2) }",
      "taps");
  for (const char* window : {"1,3,2", "3,1,1"}) {
    expect_simd(fmt::format("(float[2,4,5,6,9] x, float[7,9,{}] w) => (float[] y) {{ t = "
                            "Transpose<perm = [0, 4, 1, 2, 3]>(x) y = Conv(t, w) }}",
                            window),
                "direct");
  }
}

TEST_CASE("smooth activations keep NaN") {
  for (const char* op : {"Sigmoid", "Tanh", "Gelu", "Softplus", "Mish", "Elu", "Exp"}) {
    CAPTURE(std::string(op));
    const TestModel model(fmt::format(
        "(float[64] x) => (float[] y) {{ r = Sqrt(x) a = {}(r) n = IsNaN(a) y = Cast<to = 1>(n) }}",
        op));
    CHECK(model.error({.kernels = {"simd"}}) == 0);
  }
}

TEST_CASE("vector functions agree with the plain ones, at the ends of their ranges too") {
  std::vector<float> inputs{-INFINITY, -1e30F, -1e-20F, 0, 1e-20F, 1e30F, INFINITY, NAN};
  for (int i = -400; i <= 400; ++i) inputs.push_back(0.0731F * static_cast<float>(i));
  for (const char* op :
       {"Log", "Softplus", "Mish", "Elu", "Reciprocal", "Gelu<approximate = \"tanh\">"}) {
    CAPTURE(std::string(op));
    const TestModel model(
        fmt::format("(float[{}] x) => (float[] y) {{ y = {}(x) }}", inputs.size(), op));
    const auto answer_of = [&](const char* library) {
      cli::Session session(model.load(), {.kernels = {library}});
      std::ranges::copy(inputs, floats_of(session.inputs()[0]).begin());
      session.run();
      const std::span output = floats_of(session.outputs()[0]);
      return std::vector(output.begin(), output.end());
    };
    const std::vector<float> got = answer_of("simd"), right = answer_of("reference");
    for (size_t i = 0; i < inputs.size(); ++i) {
      CAPTURE(inputs[i]);
      REQUIRE((got[i] == right[i] || (std::isnan(got[i]) && std::isnan(right[i])) ||
               std::abs(got[i] - right[i]) <= 1e-6F * std::abs(right[i]) + 3e-7F));
    }
  }
}

TEST_CASE("activations and softmax saturate on huge and infinite inputs") {
  const TestModel model(
      "(float[4] x) => (float[] s, float[] t, float[] g, float[] m) { s = Sigmoid(x) t = Tanh(x) g "
      "= Gelu(x) n = Neg(g) m = Softmax(n) }");
  for (const char* limit : {"baseline", "avx2", "avx512"}) {
    CAPTURE(limit);
    setenv("PIPIT_MAX_ISA", limit, 1);
    cli::Session session(model.load(), {.kernels = {"simd"}});
    std::ranges::copy(std::array{-INFINITY, -1e30F, 1e30F, INFINITY},
                      floats_of(session.inputs()[0]).begin());
    session.run();
    const auto expect = [&](int output, const std::array<float, 4>& values) {
      for (size_t index = 0; const float got : floats_of(session.outputs()[output])) {
        const float right = values[index++];
        CHECK((got == right || std::abs(got - right) < 1e-7F));
      }
    };
    expect(0, {0, 0, 1, 1});
    expect(1, {-1, -1, 1, 1});
    expect(2, {0, 0, 1e30F, INFINITY});
    expect(3, {0.5F, 0.5F, 0, 0});
  }
  unsetenv("PIPIT_MAX_ISA");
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
