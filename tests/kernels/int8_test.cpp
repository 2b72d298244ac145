#include <random>

#include "apps/cli/layer_check.h"
#include "runtime/context.h"
#include "tests/support/qdq.h"
#include "tests/support/test_model.h"

namespace pipit::test {
namespace {

/// On each library, instruction set and number of threads, with `kernel` among the simd ones.
void expect_within_a_step(const std::string& graph, const std::string& kernel) {
  CAPTURE(graph);
  const TestModel model(graph, {.devices = {Device::cpu}});
  for (const auto& [limit, threads] : {std::pair{"baseline", 3}, {"avx2", 1}, {"", 2}}) {
    CAPTURE(limit);
    setenv("PIPIT_MAX_ISA", limit, 1);
    for (const std::string& library :
         *limit == '\0' ? cli::library_names(Device::cpu) : Strings{"simd"}) {
      CAPTURE(library);
      cli::Session session(model.load(),
                           {.threads = threads, .kernels = {library}, .step_by_step = true});
      session.set_random_inputs();
      CHECK(cli::check_quantized_layers(session) > 0);
      Strings kernels;
      for (size_t step = 0; step < session.program().steps()->size(); ++step)
        kernels.push_back(session.kernel_of(step));
      CAPTURE(kernels);
      if (library == "simd") CHECK(std::ranges::count(kernels, "simd:" + kernel) > 0);
    }
    CHECK(model.error({.threads = threads, .kernels = {"simd"}}) < 5e-3);
  }
  unsetenv("PIPIT_MAX_ISA");
}

struct RandomLayers {
  std::mt19937 random{3};

  int between(int low, int high) { return std::uniform_int_distribution(low, high)(random); }

  /// From `c` to `y`, through what quantizers leave between two layers. `r` is shaped as `c`.
  std::string ending(int kind, double scale) {
    const std::string last = rounding("z", "e", scale, between(0, 1) * between(0, 255)) +
                             "y = GlobalMaxPool(z) y2 = Identity(z)";
    switch (kind % 6) {
      case 0: return "e = Identity(c)" + last;
      case 1: return "e = Relu(c)" + last;
      case 2:
        return rounding("m", "c", scale, 120) + rounding("k", "r", 0.01, 90) +
               "s = Add(m, k) e = Relu(s)" + last;
      case 3: return "s = Sigmoid(c) e = Mul(c, s)" + last;
      case 4: return rounding("k", "r", 0.01, 90) + "s = Mul(c, k) e = Sub(r, s)" + last;
      default: return "y2 = Relu(c) y = Neg(r)";
    }
  }

  std::string convolution(int kind, int inputs, int outputs, int size, int stride, int groups) {
    const int batch = between(1, 2), height = between(size, 19), width = between(size, 23);
    const auto after = [&](int extent) { return (extent + size / 2 * 2 - size) / stride + 1; };
    return fmt::format(
        "(float[{0},{1},{2},{3}] x, float[{0},{4},{5},{6}] u, float[{6},{7},{8},{8}] w1, "
        "float[{6}] w2) => (float[] y, float[] y2) {{"
        " t = Transpose<perm = [0, 3, 1, 2]>(x) r = Transpose<perm = [0, 3, 1, 2]>(u) {12} {13}"
        " c = Conv<group = {9}, strides = [{10}, {10}], pads = [{11}, {11}, {11}, {11}]>(a, b, w2) "
        "{14} }}",
        batch, height, width, inputs, after(height), after(width), outputs, inputs / groups, size,
        groups, stride, size / 2, rounding("a", "t", 0.008, between(0, 255)),
        rounded_weights("b", "w1"), ending(kind, 0.002 * size * std::sqrt(inputs / groups + 4)));
  }
};

TEST_CASE_FIXTURE(RandomLayers, "int8 convolution is within a step of exact at odd sizes") {
  for (int trial = 0; trial < 18; ++trial) {
    const int size = trial < 3 ? 3 : 1 + 2 * between(0, 2), groups = trial % 5 == 4 ? 2 : 1;
    expect_within_a_step(convolution(trial, groups * (trial < 3 ? 2 + trial : between(4, 70)),
                                     groups * between(2, 140), size, between(1, 2), groups),
                         "int8 direct");
  }
}

TEST_CASE_FIXTURE(RandomLayers,
                  "int8 depthwise convolution is within a step of exact at odd sizes") {
  for (int trial = 0; trial < 12; ++trial) {
    const int channels = trial == 3 ? 300 : between(2, 70);
    expect_within_a_step(
        convolution(trial, channels, channels, 3 + 2 * between(0, 1), between(1, 2), channels),
        "int8 depthwise");
  }
}

TEST_CASE_FIXTURE(RandomLayers, "depthwise dot products are within a step for each window") {
  for (int trial = 0; trial < 8; ++trial) {
    const int channels = between(24, 150);
    expect_within_a_step(convolution(between(0, 1), channels, channels, 3 + trial % 2 * 2,
                                     1 + trial / 2 % 2, channels),
                         "int8 depthwise");
  }
}

TEST_CASE("depthwise weights that lie on no grid still take bytes") {
  expect_within_a_step("(float[1,40,9,9] x, float[40,1,3,3] w) => (float[] y) {" +
                           rounding("a", "x", 0.008, 128) + "c = Conv<group = 40>(a, w)" +
                           rounding("z", "c", 0.02, 117) + "y = GlobalMaxPool(z) }",
                       "int8 depthwise");
}

TEST_CASE_FIXTURE(RandomLayers,
                  "int8 products are within a step of exact, of weights and of two tensors") {
  for (int trial = 0; trial < 8; ++trial) {
    const int rows = between(1, 60), depth = between(4, 90), columns = between(1, 150);
    const std::array rights{fmt::format("float[{},{}] w1", depth, columns),
                            fmt::format("float[3,{},{}] v", depth, columns),
                            fmt::format("float[3,{},{}] v", columns, depth)};
    const std::array readers{
        rounded_weights("b", "w1"), rounding("b", "v", 0.008, between(0, 255)),
        rounding("n", "v", 0.008, between(0, 255)) + "b = Transpose<perm = [0, 2, 1]>(n)"};
    expect_within_a_step(fmt::format("(float[3,{},{}] x, {}, float[{}] w2) => (float[] y) {{ {} {} "
                                     "p = MatMul(a, b) {} s = Add(m, w2) {} y = Neg(z) }}",
                                     rows, depth, rights[trial % 3], columns,
                                     rounding("a", "x", 0.008, between(0, 255)), readers[trial % 3],
                                     rounding("m", "p", 0.05, 128), rounding("z", "s", 0.04, 100)),
                         "int8 product");
  }
}

TEST_CASE("pools, gates, tables and copies stay in bytes") {
  const auto between_layers = [](const std::string& middle) {
    return "(float[1,20,13,11] x, float[20,20,1,1] w) => (float[] y) <int64[5] split = {1, 2, 10, "
           "13, 11}, int64[4] joined = {1, 20, 13, 11}> {" +
           rounding("a", "x", 0.008, 128) + rounded_weights("b", "w") + "c = Conv(a, b)" +
           rounding("i", "c", 0.02, 117) + middle + rounding("z", "o", 0.02, 117) +
           "y = Conv(z, b) }";
  };
  expect_within_a_step(between_layers("o = MaxPool<kernel_shape = [3, 2], pads = [1, 1, 1, 0]>(i)"),
                       "int8 window");
  const std::string gate = "g = GlobalAveragePool(i)" + rounding("h", "g", 0.002, 128);
  expect_within_a_step(between_layers(gate + "o = Add(i, h)"), "int8 pixels");
  expect_within_a_step(between_layers(gate + "o = Mul(i, h)"), "int8 rows");
  expect_within_a_step(between_layers(gate + "o = Sub(h, i)"), "int8 rows");
  expect_within_a_step(
      between_layers("s = Sigmoid(i)" + rounding("t", "s", 0.004, 0) + "o = Mul(i, t)"), "table");
  expect_within_a_step(
      between_layers(
          "s = Reshape(i, split) t = Transpose<perm = [0, 2, 1, 3, 4]>(s) o = Reshape(t, joined)"),
      "byte boxes");
}

TEST_CASE("a band of quantized steps equals the steps one by one") {
  const TestModel model(
      "(float[1,8,96,90] x, float[48,8,1,1] w1, float[48,1,3,3] w2, float[8,48,1,1] w3) => "
      "(float[] y) {" +
      rounding("a", "x", 0.008, 128) + rounded_weights("b", "w1") + rounded_weights("d", "w3") +
      "c = Conv(a, b)" + rounding("i", "c", 0.01, 128) + "s = Sigmoid(i)" +
      rounding("t", "s", 0.004, 0) + "m = Conv<group = 48, pads = [1, 1, 1, 1]>(t, w2)" +
      rounding("n", "m", 0.01, 128) + "y = Conv(n, d) }");
  const auto answer = [&](bool step_by_step) {
    cli::Session session(model.load(),
                         {.threads = 2, .kernels = {"simd"}, .step_by_step = step_by_step});
    CHECK(session.joins_next(3) != step_by_step);
    session.set_random_inputs();
    session.run();
    return session.read_outputs()[0].bytes;
  };
  CHECK((answer(false) == answer(true)));
}

TEST_CASE("bf16 rounds only where it is asked for, and only on a CPU that has it") {
  for (const char* graph :
       {"(float[2,37,9,11] x, float[70,37,3,2] w, float[70] w2) => (float[] y) { c = Conv<pads = "
        "[1, 0, 1, 1], strides = [2, 1]>(x, w, w2) y = Relu(c) }",
        "(float[3,50,301] x, float[301,45] w) => (float[] y) { p = MatMul(x, w) y = Gelu(p) }",
        "(float[3,37,131] x, float[3,131,70] v) => (float[] y) { y = MatMul(x, v) }",
        "(float[1,17,9,9] x, float[32,17,3,3] v) => (float[] y) { y = Conv(x, v) }",
        "(float[1,3,32,48] x, float[40,3,16,16] w) => (float[] y) { y = Conv<strides = [16, "
        "16]>(x, w) }"}) {
    const cli::RunSettings settings{.threads = 2, .kernels = {"simd"}};
    const TestModel model(graph, {.precision = compiler::Precision::bf16});
    CHECK(TestModel(graph).error(settings) < 1e-5);
    const double error = model.error(settings);
    CHECK(error < 5e-3);
    CHECK((error > 1e-4) == (cli::Backend(settings).context().get()->instruction_set() ==
                             InstructionSet::avx512_bf16));
    setenv("PIPIT_MAX_ISA", "avx2", 1);
    CHECK(model.error(settings) < 1e-5);
    unsetenv("PIPIT_MAX_ISA");
  }
}

}  // namespace
}  // namespace pipit::test
