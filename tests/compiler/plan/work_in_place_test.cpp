#include "schema/decode.h"
#include "tests/support/test_model.h"

namespace pipit::test {
namespace {

bool last_step_is_in_place(const std::string& outputs, const std::string& nodes) {
  const TestModel model("(float[4,16] x, float[16,16] w) => (" + outputs + ") { " + nodes + " }");
  CHECK(model.error() < 1e-5);
  const auto& steps = *model.program().steps();
  const Step step = decode_step(model.program(), *steps.Get(steps.size() - 1));
  int sharers = 0;
  for_each_tensor(
      step, [&](const Tensor& tensor) { sharers += tensor.starts_at(step.output()) ? 1 : 0; });
  return sharers > 1;
}

TEST_CASE("a step overwrites an operand that dies with it") {
  CHECK(last_step_is_in_place("float[] y",
                              "n = Constant<value_int = 1>() a = CumSum(x, n) y = Relu(a)"));
  CHECK(last_step_is_in_place("float[] y", "a = Softmax(x) b = MatMul(x, w) y = Add(a, b)"));
}

TEST_CASE("an input, an output or a product's own operand is never overwritten") {
  CHECK_FALSE(last_step_is_in_place("float[] y", "y = Relu(x)"));
  CHECK_FALSE(last_step_is_in_place("float[] y, float[] a", "a = Softmax(x) y = Relu(a)"));
  CHECK_FALSE(last_step_is_in_place("float[] y", "a = Softmax(x) b = MatMul(a, w) y = Add(a, b)"));
}

}  // namespace
}  // namespace pipit::test
