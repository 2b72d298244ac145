#include "schema/step_rules.h"

#include "tests/support/test_model.h"

namespace pipit::test {
namespace {

Tensor dense(const compiler::Shape& shape) {
  return compiler::Layout::row_major(shape).as_tensor(DataType::f32);
}

Step convolution() {
  Step step;
  step.op = Op::convolution;
  step.inputs.push_back(dense({1, 4, 9}));
  step.inputs.push_back(dense({6, 2, 3}));
  step.outputs.push_back(dense({1, 6, 5}));
  step.window.push_back({.size = 3, .stride = 2, .pad_begin = 1, .pad_end = 1});
  step.groups = 2;
  return step;
}

TEST_CASE("a step that would leave its operands breaks a rule") {
  Step step = convolution();
  REQUIRE(broken_rule(step) == nullptr);
  SUBCASE("one output pixel too many") { step.outputs[0] = dense({1, 6, 6}); }
  SUBCASE("groups that do not fit the weights") { step.groups = 1; }
  SUBCASE("no groups") { step.groups = 0; }
  SUBCASE("a stride of 0") { step.window[0].stride = 0; }
  SUBCASE("padding that overflows") { step.window[0].pad_end = INT32_MAX; }
  SUBCASE("a constant as output") { step.outputs[0].storage = Storage::constant; }
  SUBCASE("a broadcast output") { step.outputs[0].strides[1] = 0; }
  SUBCASE("an operand of another shape") {
    step.epilogue.push_back({{Function::add}, false, dense({1, 6, 1})});
  }
  SUBCASE("a function on the wrong type") {
    step.epilogue.push_back({{Function::bit_or}, false, dense({1, 6, 5})});
  }
  SUBCASE("an unknown function") { step.epilogue.push_back({{static_cast<Function>(100)}}); }
  SUBCASE("an unknown op") { step.op = static_cast<Op>(200); }
  CHECK(broken_rule(step) != nullptr);
}

TEST_CASE("a tensor lies inside its region, whichever way it runs") {
  Tensor tensor = dense({2, 3});
  CHECK(broken_rule(tensor, 24) == nullptr);
  CHECK(broken_rule(tensor, 23) != nullptr);
  tensor.strides[1] = -1;
  CHECK(broken_rule(tensor, 1000) != nullptr);
  tensor.offset = 8;
  CHECK(broken_rule(tensor, 24) == nullptr);
  tensor.offset = 10;
  CHECK(broken_rule(tensor, 1000) != nullptr);
  tensor.offset = UINT64_MAX - 3;
  CHECK(broken_rule(tensor, 1000) != nullptr);
}

}  // namespace
}  // namespace pipit::test
