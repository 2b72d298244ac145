#include "apps/cli/backend.h"
#include "pipit/training.h"
#include "tests/support/models.h"
#include "tests/support/test_model.h"

namespace pipit::test {
namespace {

constexpr std::array libraries{&pipit_reference_kernels, &pipit_reference_training_kernels};

struct Running {
  TestModel compiled{
      "(float[1,3,4,4] x, float[48,5] w) => (float[1,5] y) { f = Flatten(x) y = MatMul(f, w) }",
      {.vision = compiler::VisionOptions{.decoder = fb::Decoder::classes}}};
  Model model = compiled.load();
  Context cpu;
  Instance instance;

  Running() {
    REQUIRE(cpu.create_cpu(2).ok());
    REQUIRE(instance.create(model, {cpu, libraries}).ok());
  }
};

/// Calls `function` with each of its pointers null in turn, but for those at `optional` places.
template <class... Parameters, class... Arguments>
void expect_nulls_refused(pipit_status (*function)(Parameters...),
                          std::initializer_list<size_t> optional, Arguments... arguments) {
  for (size_t place = 0; place < sizeof...(Arguments); ++place) {
    std::tuple<Parameters...> call{arguments..., nullptr};
    bool has_null = false;
    size_t index = 0;
    const auto spoil = [&]<class T>(T& argument) {
      if constexpr (std::is_pointer_v<T>) {
        if (index == place) has_null = std::exchange(argument, nullptr) != nullptr;
      }
      ++index;
    };
    std::apply([&](auto&... each) { (spoil(each), ...); }, call);
    if (!has_null || std::ranges::count(optional, place) > 0) continue;
    CAPTURE(place);
    CHECK(std::apply(function, call) == PIPIT_INVALID_ARGUMENT);
    pipit_error error{};
    std::get<sizeof...(Arguments)>(call) = &error;
    std::apply(function, call);
    CHECK(error.message[0] != '\0');
  }
}

TEST_CASE_FIXTURE(Running, "a null gets a status and a message") {
  const pipit_instance_options options = InstanceOptions{cpu, libraries}.get();
  alignas(PIPIT_BLOCK_ALIGNMENT) std::array<std::byte, 64> block{};
  pipit_model other{};
  pipit_context* context = nullptr;
  pipit_context_memory room{};
  pipit_instance *made = nullptr, *const running = instance.get();
  pipit_memory memory{};
  pipit_tensor tensor{};
  pipit_step step{};
  const pipit_shape shape{4, {1, 3, 4, 4}};
  const int core = 0;
  expect_nulls_refused(pipit_model_load, {}, &other, compiled.file().data(),
                       compiled.file().size());
  expect_nulls_refused(pipit_model_open, {}, &other, "m.pipit");
  expect_nulls_refused(pipit_cpu_context_create, {}, 1, &context);
  expect_nulls_refused(pipit_baremetal_context_create, {}, &room, &context);
  expect_nulls_refused(pipit_cpu_context_pin, {}, cpu.get(), &core, 1);
  for (const auto measure : {pipit_instance_measure, pipit_training_measure})
    expect_nulls_refused(measure, {}, model.get(), &options, &memory);
  for (const auto create : {pipit_instance_create, pipit_training_create})
    expect_nulls_refused(create, {}, model.get(), &options, block.data(), block.size(), &made);
  for (const auto get : {pipit_input, pipit_output})
    expect_nulls_refused(get, {}, running, 0, &tensor);
  expect_nulls_refused(pipit_find_input, {}, running, "x", &tensor);
  expect_nulls_refused(pipit_find_output, {}, running, "y", &tensor);
  expect_nulls_refused(pipit_select_shapes, {}, running, &shape, 1);
  for (const auto call : {pipit_reset_state, pipit_run, pipit_wait})
    expect_nulls_refused(call, {}, running);
  expect_nulls_refused(pipit_start, {}, running, 0);
  expect_nulls_refused(pipit_run_observed, {}, running, nullptr, nullptr);
  expect_nulls_refused(pipit_describe_step, {}, running, 0, &step);

  const std::array<uint8_t, 16> pixels{};
  pipit_frame frame{PIPIT_GREY, 4, 4, {pixels.data()}};
  pipit_frame_map map{};
  pipit_class best{};
  size_t count = 0;
  REQUIRE(instance.set_frame(frame, map).ok());
  expect_nulls_refused(pipit_set_frame, {}, running, &frame, nullptr, nullptr);
  expect_nulls_refused(pipit_decode_classes, {1}, running, &map, &best, 1, &count);
  frame.planes[0] = nullptr;
  CHECK(instance.set_frame(frame, map).code() == PIPIT_INVALID_ARGUMENT);
  CHECK(instance.run().ok());
}

TEST_CASE("calls without a status take a null too") {
  pipit_model_close(nullptr);
  pipit_instance_destroy(nullptr);
  CHECK(pipit_context_destroy(nullptr, nullptr) == PIPIT_OK);
  CHECK(std::string(pipit_model_version(nullptr)) + pipit_kernel_library_name(nullptr) == "");
  CHECK(pipit_model_label(nullptr, 0) == nullptr);
  CHECK(pipit_model_task(nullptr) == PIPIT_TASK_UNKNOWN);
  CHECK(pipit_input_count(nullptr) + pipit_output_count(nullptr) + pipit_step_count(nullptr) +
            pipit_model_label_count(nullptr) + pipit_context_threads(nullptr) ==
        0);
}

TEST_CASE_FIXTURE(Running, "a port that does not exist is named") {
  pipit_tensor tensor{};
  CHECK(instance.input(1, tensor).code() == PIPIT_INVALID_ARGUMENT);
  CHECK(std::string(instance.find_output("z", tensor).message()) ==
        R"(there is no output "z"; the model has "y")");
  CHECK(instance.select_shapes(std::array{pipit_shape{INT32_MAX}}).code() ==
        PIPIT_INVALID_ARGUMENT);
}

TEST_CASE_FIXTURE(Running, "a model that is misaligned or not loaded is refused") {
  CHECK(Model().load(std::span(compiled.file()).subspan(4)).code() == PIPIT_INVALID_ARGUMENT);
  CHECK(Instance().create(Model(), {cpu, libraries}).code() == PIPIT_INVALID_ARGUMENT);
}

TEST_CASE_FIXTURE(Running, "the wrong device or kind of instance is refused") {
  const TestModel for_gpu(perceptron, {.devices = {Device::cuda}});
  CHECK(std::string(Instance().create(for_gpu.load(), {cpu, libraries}).message()) ==
        "the model has no program for cpu; compile it for that device");
  const std::array<uint8_t, 16> pixels{};
  pipit_frame_map map{};
  CHECK(instance.set_frame({PIPIT_GREY, 4, 4, {pixels.data()}, {}, 0, 0, 1}, map).code() ==
        PIPIT_INVALID_ARGUMENT);
  const int32_t label = 0;
  CHECK(pipit_training_step(instance.get(), &label, 1, 1, nullptr, nullptr) ==
        PIPIT_INVALID_ARGUMENT);
  for (const std::string& name : cli::library_names(Device::cuda)) {
    const std::array foreign{cli::find_library(Device::cuda, name)};
    CHECK(std::string(Instance().create(model, {cpu, foreign}).message())
              .ends_with("need a CUDA context"));
  }
}

TEST_CASE_FIXTURE(Running,
                  "a context outlasts an attempt to destroy or replace it before its instances") {
  CHECK(pipit_context_destroy(cpu.get(), nullptr) == PIPIT_INVALID_ARGUMENT);
  CHECK(cpu.create_cpu(1).code() == PIPIT_INVALID_ARGUMENT);
  CHECK(cpu.threads() == 2);
  CHECK(instance.run().ok());
  instance = {};
  CHECK(cpu.create_cpu(1).ok());
}

TEST_CASE_FIXTURE(Running, "a model outlasts a failed attempt to replace it") {
  const void* const bytes = model.get()->bytes;
  CHECK(model.open("/nowhere/m.pipit").code() == PIPIT_SYSTEM_ERROR);
  CHECK(model.load(std::span(compiled.file()).first(100)).code() == PIPIT_INVALID_MODEL);
  CHECK(model.get()->bytes == bytes);
}

}  // namespace
}  // namespace pipit::test
