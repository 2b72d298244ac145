// Files with a right checksum and a sound structure, whose meaning is wrong.
#include <doctest/doctest.h>

#include "pipit/pipit.hpp"
#include "schema/file_header.h"
#include "tests/support/made_steps.h"
#include "vision/candidates.h"

namespace pipit::test {
namespace {

std::string refusal_of(std::span<const std::byte> file) { return Model().load(file).message(); }
std::string refusal_of(const EditableModel& model) { return refusal_of(model.file()); }

Step small_copy() { return step_of(Op::copy, {tensor_at(0, {4, 4})}, {tensor_at(64, {4, 4})}); }

TEST_CASE("an output whose elements share places is refused") {
  Step step = small_copy();
  step.outputs[0].strides = {1, -4};
  CHECK(refusal_of(model_of(step)) == "");
  step.outputs[0].strides = {3, 1};
  CHECK(refusal_of(model_of(step)).ends_with("each element of an output has a place of its own"));
}

TEST_CASE("a few bytes cannot ask for hours of work") {
  Step step;
  SUBCASE("by a window that is nearly all padding") {
    const WindowAxis axis{.size = 1 << 20, .pad_end = (1 << 20) - 1};
    step =
        step_of(Op::pool, {tensor_at(0, {1, 1, 1, 1})}, {tensor_at(4, {1, 1, 1, 1})}, {axis, axis});
    step.reduction = Reduction::maximum;
  }
  SUBCASE("by broadcast factors") {
    step = step_of(Op::matmul, {repeated_constant({64, 1 << 24}), repeated_constant({1 << 24, 64})},
                   {tensor_at(0, {64, 64})});
  }
  CHECK(refusal_of(model_of(step)).ends_with("2^16 operations for each element of memory"));
}

TEST_CASE("the largest product of dense matrices loads, but not twice in one run") {
  const Tensor matrix = tensor_at(0, {40'000, 40'000});
  const Step step = step_of(Op::matmul, {matrix, matrix}, {matrix});
  CHECK(refusal_of(model_of(step)) == "");
  CHECK(refusal_of(model_of(step, 2)).ends_with("more than 2^46 operations"));
}

TEST_CASE("a window that reaches over 2^31 pixels is refused, even with no position") {
  const Step step =
      step_of(Op::transposed_convolution, {tensor_at(0, {1, 1, 0}), tensor_at(0, {1, 1, 3})},
              {tensor_at(64, {1, 1, 1})}, {{.size = 3, .dilation = INT32_MAX}});
  CHECK(refusal_of(model_of(step)).ends_with("one pixel for each position of the window"));
}

/// FlatBuffers lets any number of offsets lead to one table, or to one list.
std::vector<std::byte> file_repeating(size_t steps, size_t names) {
  flatbuffers::FlatBufferBuilder builder;
  const std::vector<int32_t> none, first{0};
  const std::vector tensors{
      fb::CreateTensorDirect(builder, DataType::f32, Storage::arena, 0, &none, &none)};
  const auto operands = builder.CreateVector(first);
  const auto nodes = builder.CreateVector(std::vector(names, builder.CreateString("node")));
  fb::StepBuilder step(builder);
  step.add_inputs(operands);
  step.add_outputs(operands);
  step.add_nodes(nodes);
  const std::vector schedule(steps, step.Finish());
  const std::vector<flatbuffers::Offset<fb::Port>> ports;
  const std::vector programs{fb::CreateProgramDirect(builder, Device::cpu, &tensors, &schedule,
                                                     nullptr, &ports, &ports, sizeof(float))};
  fb::FinishModelBuffer(builder, fb::CreateModelDirect(builder, &programs));
  return file_of(builder, {});
}

TEST_CASE("a file has fewer than 2^18 steps") {
  CHECK(refusal_of(file_repeating(1000, 0)) == "");
  CHECK(refusal_of(file_repeating(1 << 18, 0)).ends_with("2^18 or more steps"));
}

TEST_CASE("steps that share one long list of names cannot keep the loader busy") {
  CHECK(refusal_of(file_repeating(1, 100'000)) == "");
  CHECK(refusal_of(file_repeating(100'000, 100'000)).ends_with("its description is malformed"));
}

TEST_CASE("an unknown decoder, fit or anchor is refused") {
  EditableModel model = model_of(small_copy());
  model.recipe = {{0}, {1}};
  REQUIRE(refusal_of(model) == "");
  SUBCASE("decoder") { model.decoder = static_cast<fb::Decoder>(99); }
  SUBCASE("fit") { model.recipe->fit = static_cast<fb::Fit>(3); }
  SUBCASE("anchor") { model.recipe->anchor = static_cast<fb::Anchor>(2); }
  CHECK(refusal_of(model).ends_with("its image recipe or decoder is unknown"));
}

TEST_CASE("a detector has at most 2^21 candidates") {
  const auto check_detector_of = [](int32_t boxes) {
    const std::array tensors{
        pipit_tensor{.name = "boxes", .shape = {3, {1, boxes, 6}}, .bytes = size_t{24} * boxes}};
    const vision::Outputs outputs({.batch = 1, .channels = 3, .height = 8, .width = 8}, tensors);
    const vision::Meaning meaning{fb::Decoder::rows, usual_head(fb::Decoder::rows, outputs)};
    return vision::Candidates().open(outputs, meaning, nullptr);
  };
  CHECK(check_detector_of(1 << 21) == PIPIT_OK);
  CHECK(check_detector_of((1 << 21) + 1) == PIPIT_UNSUPPORTED);
}

TEST_CASE("the weights that learn lie inside their regions, once each") {
  EditableModel model = model_of(small_copy());
  model.constants.resize(64);
  model.programs[0].trained_bytes = 64;
  auto& parameters = model.programs[0].parameters;
  parameters = {{0, 0, 64}};
  REQUIRE(refusal_of(model) == "");
  SUBCASE("past the state") { parameters = {{4, 0, 64}}; }
  SUBCASE("past the constants") { parameters = {{0, UINT64_MAX - 3, 8}}; }
  SUBCASE("misaligned") { parameters = {{2, 0, 8}}; }
  SUBCASE("twice") { parameters = {{0, 0, 64}, {0, 0, 64}}; }
  CHECK(refusal_of(model).ends_with("its weights that learn leave their regions"));
}

TEST_CASE("a misaligned list of the weights that learn is refused") {
  EditableModel model = model_of(small_copy());
  model.programs[0].parameters = {{0, 0, 0}, {0, 0, 0}};
  std::vector<std::byte> file = model.file();
  const fb::Program* const program = fb::GetModel(file.data())->programs()->Get(0);
  const auto place_of = [&](const void* part) {
    return &file[static_cast<const std::byte*>(part) - file.data()];
  };
  // It starts four bytes later, as a list of one.
  std::byte* const field =
      place_of(reinterpret_cast<const flatbuffers::Table*>(program)->GetAddressOf(
          fb::Program::VT_PARAMETERS));
  flatbuffers::WriteScalar<uint32_t>(place_of(program->parameters()->Data()), 1);
  flatbuffers::WriteScalar(field, flatbuffers::ReadScalar<uint32_t>(field) + 4);
  seal(file);
  CHECK(refusal_of(file).ends_with("its weights that learn leave their regions"));
}

}  // namespace
}  // namespace pipit::test
