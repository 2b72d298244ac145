#include "apps/cli/session.h"
#include "tests/support/models.h"
#include "tests/support/test_model.h"

namespace pipit::test {
namespace {

/// With oneDNN if the build has it, and else with the simd kernels.
struct Contexts {
  Context cpu;
  cli::Backend backend{{.threads = 2}};
  cli::Libraries libraries =
      cli::choose_libraries(Device::cpu, {cli::library_names(Device::cpu).rbegin()[1]});

  Contexts() { REQUIRE(cpu.create_cpu(2).ok()); }

  InstanceOptions fast() const { return {backend.context(), libraries}; }
};

TEST_CASE("one schedule mixes libraries") {
  const TestModel model(perceptron);
  const cli::RunSettings mixed{.kernels = {"simd"}, .pins = {"scores=reference"}};
  CHECK(model.libraries(mixed) == Strings{"simd", "reference"});
  CHECK(model.libraries({.kernels = {"reference"}, .pins = {"scores=simd"}}) ==
        Strings{"reference", "simd"});
  CHECK(model.error(mixed) < 1e-6);
  CHECK_THROWS_WITH(model.libraries({.pins = {"nothing=simd"}}),
                    doctest::Contains("cannot pin \"nothing\""));
  CHECK_THROWS_WITH(model.libraries({.pins = {"hidden=simd", "r=reference"}}),
                    doctest::Contains("run as one step"));
}

TEST_CASE_FIXTURE(Contexts, "an instance takes exactly the measured bytes") {
  const TestModel compiled(small_network);
  const Model model = compiled.load();
  pipit_memory memory{};
  REQUIRE(Instance::measure(model, fast(), memory).ok());
  CHECK(memory.block_bytes ==
        memory.arena_bytes + memory.scratch_bytes + memory.packed_bytes + memory.state_bytes);
  const std::unique_ptr<void, decltype(&std::free)> owner(
      std::aligned_alloc(PIPIT_BLOCK_ALIGNMENT, memory.block_bytes), std::free);
  const std::span block(static_cast<std::byte*>(owner.get()), memory.block_bytes);
  Instance instance;
  for (const size_t size :
       {size_t{0}, size_t{64}, memory.arena_bytes + 8000, memory.block_bytes - 1}) {
    CHECK(instance.create(model, fast(), block.first(size)).code() == PIPIT_OUT_OF_MEMORY);
  }
  CHECK(instance.create(model, fast(), block.subspan(8)).code() == PIPIT_INVALID_ARGUMENT);
  REQUIRE(instance.create(model, fast(), block).ok());
  CHECK(run_on(instance, 1).size() == 10);
}

TEST_CASE_FIXTURE(Contexts,
                  "an instance reads another's packed weights, if the model is the same") {
  const TestModel compiled(small_network), unrelated(perceptron);
  const Model model = compiled.load();
  const std::array simd{&pipit_simd_kernels, &pipit_reference_kernels};
  for (InstanceOptions options : {InstanceOptions{cpu, simd}, fast()}) {
    Instance first, second;
    pipit_memory own{}, shared{};
    REQUIRE(first.create(model, options, &own).ok());
    options.weights_of = first.get();
    REQUIRE(second.create(model, options, &shared).ok());
    CHECK(own.packed_bytes > 0);
    CHECK(shared.packed_bytes == 0);
    CHECK(run_on(second, 0.5F) == run_on(first, 0.5F));
    CHECK(Instance().create(unrelated.load(), options).code() == PIPIT_INVALID_ARGUMENT);
  }
}

TEST_CASE_FIXTURE(Contexts, "a bare-metal context gives the answers of one thread") {
  const TestModel compiled(small_network);
  const Model model = compiled.load();
  const std::array simd{&pipit_simd_kernels, &pipit_reference_kernels};
  pipit_context_memory memory{};
  Context bare, one;
  REQUIRE(bare.create_baremetal(memory).ok());
  REQUIRE(one.create_cpu(1).ok());
  Instance first, second;
  REQUIRE(first.create(model, {bare, simd}).ok());
  REQUIRE(second.create(model, {one, simd}).ok());
  CHECK(run_on(first, 0.5F) == run_on(second, 0.5F));
}

TEST_CASE_FIXTURE(
    Contexts,
    "sets of shapes share weights and one arena, and the smallest that fits is selected") {
  const char* graph = "(float[1,32,h,h2] x, float[64,32,3,3] w) => (float[] y) { y = Conv(x, w) }";
  const auto square = [](int64_t side) { return compiler::ShapeSet{{"x", {1, 32, side, side}}}; };
  const TestModel largest(graph, {.shape_sets = {square(40)}, .devices = {Device::cpu}}),
      all(graph, {.shape_sets = {square(40), square(20), square(30)}, .devices = {Device::cpu}});
  CHECK(all.file().size() < largest.file().size() + 2048);

  const Model model = all.load();
  pipit_memory one{}, three{};
  Instance instance;
  REQUIRE(Instance::measure(largest.load(), fast(), one).ok());
  REQUIRE(instance.create(model, fast(), &three).ok());
  CHECK(three.arena_bytes == one.arena_bytes);

  const float expected = run_on(instance, 1)[0];
  for (const auto& [height, width, side] : {std::array{20, 20, 20}, {21, 5, 30}, {1, 31, 40}}) {
    REQUIRE(instance.select_shapes(std::array{pipit_shape{4, {1, 32, height, width}}}).ok());
    const std::vector<float> output = run_on(instance, 1);
    CHECK(std::ssize(output) == 64 * (side - 2) * (side - 2));
    CHECK(output[0] == doctest::Approx(expected));
  }
  CHECK(std::string(instance.select_shapes(std::array{pipit_shape{4, {1, 32, 41, 1}}}).message()) ==
        "no compiled set of shapes holds [1, 32, 41, 1]");
}

TEST_CASE_FIXTURE(Contexts,
                  "weights are packed once for all the steps and programs that want one format") {
  const std::string inputs =
      "(float[4,64] x, float[n] z, float[64,64] w) => (float[] y, float[] r) { r = Relu(z) ";
  const TestModel once(inputs + "y = MatMul(x, w) }");
  const TestModel often(inputs + "a = MatMul(x, w) y = MatMul(a, w) }",
                        {.shape_sets = {{{"z", {1}}}, {{"z", {2}}}}});
  pipit_memory one{}, four{};
  REQUIRE(Instance::measure(once.load(), fast(), one).ok());
  REQUIRE(Instance::measure(often.load(), fast(), four).ok());
  CHECK(one.packed_bytes > 0);
  CHECK(four.packed_bytes == one.packed_bytes);
  CHECK(often.error() < 1e-6);
}

TEST_CASE_FIXTURE(Contexts,
                  "state carries over between runs until it is reset, even when two states swap") {
  const TestModel compiled(
      R"((float[1] x, float[1] a, float[1] b) => (float[1] sum, float[1] next_b) {
      sum = Add(x, b)
      next_b = Identity(a)
    })",
      {.import = {.states = {{"sum", "a"}, {"next_b", "b"}}}});
  const Model model = compiled.load();
  Instance instance;
  REQUIRE(instance.create(model, fast()).ok());
  CHECK(instance.input_count() == 1);
  for (int clip = 0; clip < 2; ++clip) {
    std::vector<float> sums;
    for (const float x : {1.0F, 10.0F, 100.0F, 1000.0F}) sums.push_back(run_on(instance, x)[0]);
    CHECK(sums == std::vector<float>{1, 10, 101, 1010});
    REQUIRE(instance.reset_state().ok());
  }
}

TEST_CASE_FIXTURE(Contexts, "an index out of range fails the run and names the node") {
  const TestModel compiled(
      "(int64[1] i, float[4,2] w) => (float[1,2] y) { [lookup] y = Gather(w, i) }");
  const Model model = compiled.load();
  Instance instance;
  pipit_tensor index{};
  REQUIRE(instance.create(model, fast()).ok());
  REQUIRE(instance.input(0, index).ok());
  for (const int64_t value : {int64_t{-4}, int64_t{3}, int64_t{4}, int64_t{-5}, INT64_MIN}) {
    *static_cast<int64_t*>(index.data) = value;
    CHECK(instance.run().code() == (value >= -4 && value < 4 ? PIPIT_OK : PIPIT_INVALID_INPUT));
  }
  CHECK(std::string(instance.run().message()).ends_with("(at \"lookup\")"));
}

}  // namespace
}  // namespace pipit::test
