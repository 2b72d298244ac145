#include "schema/simplify.h"

#include "tests/support/test_model.h"

namespace pipit::test {
namespace {

using compiler::Layout;

Step step_of(Op op, const std::vector<Layout>& inputs, const Layout& output) {
  Step step;
  step.op = op;
  for (const Layout& input : inputs) step.inputs.push_back(input.as_tensor(DataType::f32));
  step.outputs.push_back(output.as_tensor(DataType::f32));
  return step;
}

TEST_CASE("operands in one order become one axis") {
  const Layout image = Layout::dense({2, 8, 5, 7}, compiler::channels_last(4));
  CHECK(simplified(step_of(Op::copy, {image}, image)).output().shape == Dims{560});
}

TEST_CASE("a global pool becomes a reduction over one axis of pixels") {
  Step step = step_of(Op::reduce, {Layout::dense({1, 8, 5, 7}, compiler::channels_last(4))},
                      Layout::row_major({1, 8, 1, 1}));
  step.axes = 0b1100;
  const Step simple = simplified(step);
  CHECK(simple.inputs[0].shape == Dims{35, 8});
  CHECK(simple.axes == 0b01);
}

TEST_CASE("a batch becomes rows only if it shares the right operand") {
  const Layout left = Layout::row_major({3, 5, 4}), product = Layout::row_major({3, 5, 6});
  const Layout shared = Layout::row_major({4, 6}).broadcast({3, 4, 6});
  CHECK(simplified(step_of(Op::matmul, {left, shared}, product)).output().shape == Dims{15, 6});
  CHECK(simplified(step_of(Op::matmul, {left, Layout::row_major({3, 4, 6})}, product))
            .output()
            .rank == 3);
}

}  // namespace
}  // namespace pipit::test
