#include <malloc.h>

#include <thread>

#include "apps/cli/session.h"
#include "runtime/context.h"
#include "tests/support/models.h"
#include "tests/support/test_model.h"

namespace pipit::test {
namespace {

void expect_onednn_alone(const std::string& graph) {
  CAPTURE(graph);
  const TestModel model(graph);
  const cli::RunSettings settings{.threads = 2, .kernels = {"onednn"}};
  const Strings libraries = model.libraries(settings);
  CHECK(libraries == Strings(libraries.size(), "onednn"));
  CHECK(model.error(settings) < 1e-5);
}

TEST_CASE("oneDNN has fast code for each kind of layer") {
  for (const auto& [inputs, layer] : std::initializer_list<std::pair<std::string, std::string>>{
           {"float[2,6,19] x, float[8,6,3] w", "Conv<pads = [2, 0], dilations = [2]>(x, w)"},
           {"float[1,8,9,11] x, float[12,4,3,2] w",
            "Conv<group = 2, pads = [0, 1, 2, 0], strides = [2, 1]>(x, w)"},
           {"float[1,16,9,9] x, float[16,1,3,3] w", "Conv<group = 16, pads = [1, 1, 1, 1]>(x, w)"},
           {"float[1,4,5,6,7] x, float[6,2,2,3,3] w",
            "Conv<group = 2, dilations = [2, 1, 1]>(x, w)"},
           {"float[1,8,5,5] x, float[8,16,2,2] w", "ConvTranspose<strides = [2, 2]>(x, w)"},
           {"float[1,8,5,5] x, float[16,8,3,3] computed", "Conv(x, computed)"},
           {"float[1,8,9,9] x",
            "MaxPool<kernel_shape = [3, 3], strides = [2, 2], pads = [0, 0, 1, 1]>(x)"},
           {"float[1,8,4,6,6] x", "MaxPool<kernel_shape = [2, 2, 2]>(x)"},
           {"float[1,8,9,9] x", "AveragePool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(x)"},
           {"float[1,8,4,6,6] x", "AveragePool<kernel_shape = [2, 3, 3]>(x)"},
           {"float[2,8,4,6,6] x", "GlobalAveragePool(x)"},
           {"float[2,8,6,6] x", "GlobalMaxPool(x)"},
           {"float[3,5,7] x, float[3,7,9] other", "MatMul(x, other)"},
           {"float[5,40] x", "Softmax(x)"},
           {"float[5,40] x, float[40] w1, float[40] w2", "LayerNormalization(x, w1, w2)"},
           {"float[4,5,6] x", "Transpose(x)"}}) {
    expect_onednn_alone(std::string("(")
                            .append(inputs)
                            .append(") => (float[] y) { y = ")
                            .append(layer)
                            .append(" }"));
  }
}

TEST_CASE("oneDNN leaves alone the steps that it would fail on") {
  const cli::RunSettings settings{.kernels = {"onednn"}};
  for (const char* graph :
       {"(float[11250,1] x) => (float[] y) { y = Concat<axis = 1>(x, x, x, x) }",
        "(float[1,400,400,3] x) => (float[] y) { t = Transpose<perm = [0, 3, 1, 2]>(x) s = Sign(t) "
        "m = HardSigmoid(s) y = GlobalAveragePool(m) }",
        "(float[2,900000] x) => (float[] y) <int64[1] axes = {1}> { s = Sign(x) m = HardSigmoid(s) "
        "y = ReduceMean(m, axes) }"}) {
    CAPTURE(std::string(graph));
    CHECK(TestModel(graph).error(settings) < 1e-5);
  }
}

TEST_CASE("oneDNN gets no window for which it would take gigabytes of heap") {
  for (const std::string graph :
       {"(float[1,3,1,9] x, float[3,1,2,4096] w) => (float[] y) { y = Conv<group = 3, "
        "strides = [5, 5], pads = [7, 4095, 1, 4095]>(x, w) }",
        "(float[1,4,1,1,1] x, float[4,4,1,1,1] w) => (float[] y) { y = ConvTranspose<"
        "strides = [100000, 100000, 100000]>(x, w) }",
        "(float[1,4,16000] x) => (float[] y) { y = MaxPool<kernel_shape = [4096], "
        "pads = [2048, 2048]>(x) }"}) {
    CAPTURE(graph);
    const TestModel model(graph);
    const cli::Session session(model.load(), {.kernels = {"onednn"}});
    for (int index = 0; index < size_of(model.program().steps()); ++index) {
      if (size_of(model.program().steps()->Get(index)->window()) > 0)
        CHECK(session.kernel_of(index) == "reference:plain");
    }
  }
}

TEST_CASE("a convolution stays on oneDNN when an operand is strided or a stage is not a post-op") {
  expect_onednn_alone(R"((float[1,8,7,7] x, float[16,8,1,1] w1, float[8,8,3,3] w2) => (float[] y) {
      a = Conv(x, w1)
      b, c = Split<axis = 1, num_outputs = 2>(a)
      d = Conv<pads = [1, 1, 1, 1]>(b, w2)
      e = Add(d, c)
      f = Sin(e)
      y = Concat<axis = 1>(a, f)
    })");
}

TEST_CASE("a residual that is overwritten in place is read first, also by a late stage") {
  expect_onednn_alone(R"((float[1,8,7,7] x, float[8,8,1,1] w1, float[8,8,1,1] w2) => (float[] y) {
      a = Conv(x, w1)
      b = Conv(x, w2)
      c = Sin(b)
      y = Add(c, a)
    })");
}

struct Contexts {
  Context cpu, onednn;
  std::array<const pipit_kernel_library*, 2> libraries{&pipit_onednn_kernels,
                                                       &pipit_reference_kernels};

  Contexts() {
    REQUIRE(cpu.create_cpu(2).ok());
    REQUIRE(onednn.create_onednn(cpu).ok());
  }
};

TEST_CASE_FIXTURE(Contexts, "oneDNN's kernels need its context, which holds on to the CPU's") {
  const TestModel compiled(perceptron);
  CHECK(std::string(Instance().create(compiled.load(), {cpu, libraries}).message()) ==
        "the onednn kernels need a oneDNN context");
  CHECK(pipit_context_destroy(cpu.get(), nullptr) == PIPIT_INVALID_ARGUMENT);
}

TEST_CASE_FIXTURE(Contexts,
                  "instances on a CPU context and on the oneDNN context above it take turns") {
  const TestModel compiled(small_network);
  const Model model = compiled.load();
  std::array<Instance, 3> instances;
  std::array<int, 3> wrong{};
  {
    std::vector<std::jthread> threads;
    for (size_t index = 0; index < instances.size(); ++index) {
      REQUIRE(instances[index]
                  .create(model, index == 0 ? InstanceOptions{cpu, std::span(libraries).last(1)}
                                            : InstanceOptions{onednn, libraries})
                  .ok());
      threads.emplace_back([&, index, expected = run_on(instances[index], 0.5F)] {
        for (int run = 0; run < 20; ++run)
          wrong[index] += run_on(instances[index], 0.5F) == expected ? 0 : 1;
      });
    }
  }
  CHECK(wrong == std::array{0, 0, 0});
}

TEST_CASE("a oneDNN context, its CPU context and their instance end in any order") {
  const TestModel compiled(small_network);
  const std::array libraries{&pipit_onednn_kernels, &pipit_reference_kernels};
  std::array order{0, 1, 2};
  do {
    Context cpu, onednn;
    Instance instance;
    REQUIRE(cpu.create_cpu(2).ok());
    REQUIRE(onednn.create_onednn(cpu).ok());
    REQUIRE(instance.create(compiled.load(), {onednn, libraries}).ok());
    const std::vector<float> expected = run_on(instance, 1);
    // With this hold, the CPU context outlasts its owners and shows whether they all let go.
    DeviceContext* const watched = cpu.get();
    ++watched->holders;
    for (const int owner : order) {
      if (owner == 0) cpu = {};
      if (owner == 1) onednn = {};
      if (owner == 2) instance = {};
      if (instance.get() != nullptr) CHECK(run_on(instance, 1) == expected);
    }
    CHECK(pipit_context_destroy(watched, nullptr) == PIPIT_OK);
  } while (std::ranges::next_permutation(order).found);
}

// On one thread: a worker's own cache of freed blocks fills whenever it happens to get a task.
TEST_CASE("oneDNN's heap does not grow from run to run") {
  const TestModel model(small_network);
  cli::Session session(model.load(), {.threads = 1, .kernels = {"onednn"}});
  session.set_random_inputs();
  const auto heap_after = [&](int runs) {
    while (runs-- > 0) session.run();
    return mallinfo2().uordblks;
  };
  const size_t warm = heap_after(200), later = heap_after(1000);
  CHECK(later <= warm);
}

}  // namespace
}  // namespace pipit::test
