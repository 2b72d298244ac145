// Steps that keep their op's rule, though no compiler would write them.
#include <doctest/doctest.h>

#include "pipit/pipit.hpp"
#include "platforms/baremetal/serial_context.h"
#include "runtime/kernel_choice.h"
#include "schema/simplify.h"
#include "schema/step_rules.h"
#include "tests/fuzz/model_exercise.h"
#include "tests/support/made_steps.h"

namespace pipit::test {
namespace {

/// On each library and instruction set. A sanitizer's build sees the most.
void expect_no_harm(const Step& step) {
  const std::vector<std::byte> file = model_of(step).file();
  for (uint32_t variant = 0; variant < 4 * machine_count; ++variant) CHECK(exercise(file, variant));
}

bool is_taken_by_simd(const Step& step) {
  REQUIRE(broken_rule(step) == nullptr);
  SerialContext cpu;
  const std::array libraries{&pipit_simd_kernels};
  return choose_kernel(simplified(step), libraries, cpu).kernel != nullptr;
}

TEST_CASE("an axis of one element may have any stride") {
  Step step = step_of(Op::softmax, {tensor_at(0, {1, 5})}, {tensor_at(64, {1, 5})});
  step.outputs[0].strides[0] = INT32_MIN;
  CHECK(simplified(step).axis == 0);
  expect_no_harm(step);
}

TEST_CASE("a recurrent cell that overwrites its lengths stays inside its operands") {
  const Tensor lengths = tensor_at(0, {2}, DataType::i64);
  Step step = step_of(
      Op::rnn,
      {repeated_constant({1, 2, 4}), repeated_constant({4, 4}), lengths, repeated_constant({2, 4})},
      {tensor_at(0, {1, 2, 4}), tensor_at(64, {2, 4})});
  step.activations.push_back({Function::sigmoid});
  CHECK(is_taken_by_simd(step));
  expect_no_harm(step);
}

TEST_CASE("resampling stays inside its input, whatever its table of positions says") {
  Tensor positions = repeated_constant({5, 2});
  positions.type = DataType::i32;
  const Step step = step_of(Op::resample, {tensor_at(0, {3}), positions, repeated_constant({5, 2})},
                            {tensor_at(64, {5})});
  CHECK(is_taken_by_simd(step));
  expect_no_harm(step);
}

TEST_CASE("the simd kernels leave an ArgMax that overwrites its input") {
  Step step = step_of(Op::top_k, {tensor_at(64, {4, 8})},
                      {tensor_at(0, {4, 1}), tensor_at(192, {4, 1}, DataType::i64)});
  step.axis = 1;
  step.reduction = Reduction::maximum;
  REQUIRE(is_taken_by_simd(step));
  SUBCASE("with the values") { step.outputs[0].offset = 60; }
  SUBCASE("with the places") { step.outputs[1].offset = 184; }
  CHECK_FALSE(is_taken_by_simd(step));
  expect_no_harm(step);
}

TEST_CASE("the simd kernels leave int8 weights whose scales are not side by side") {
  Tensor input = tensor_at(0, {2, 8}, DataType::u8), weights = repeated_constant({8, 5}),
         scales = repeated_constant({2, 5});
  input.grid = {0.5F, 3};
  weights.type = DataType::i8;
  weights.strides = {1, 8};
  for (const int32_t stride : {1, 0, -1, 2}) {
    scales.strides = {0, stride};
    const Step step = step_of(Op::matmul, {input, weights, scales}, {tensor_at(64, {2, 5})});
    CHECK(is_taken_by_simd(step) == (stride == 0 || stride == 1));
    expect_no_harm(step);
  }
}

TEST_CASE("the simd kernels leave counts that are near the end of 32 bits") {
  const auto softmax_of = [](int32_t count) {
    return step_of(Op::softmax, {tensor_at(0, {count})}, {tensor_at(0, {count})});
  };
  CHECK(is_taken_by_simd(softmax_of(1 << 30)));
  CHECK_FALSE(is_taken_by_simd(softmax_of(INT32_MAX)));

  const auto pool_after = [](int32_t padding) {
    Step step = step_of(Op::pool, {tensor_at(0, {1, 1, 1})}, {tensor_at(64, {1, 1, 2})},
                        {{.stride = padding, .pad_begin = padding}});
    step.reduction = Reduction::maximum;
    return step;
  };
  CHECK(is_taken_by_simd(pool_after(1 << 20)));
  CHECK_FALSE(is_taken_by_simd(pool_after(INT32_MAX - 1)));
}

}  // namespace
}  // namespace pipit::test
