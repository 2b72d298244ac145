#include "tests/support/qdq.h"
#include "tests/support/test_model.h"

namespace pipit::test {
namespace {

TEST_CASE("a rounding to the grid that a value is on costs nothing") {
  const TestModel model("(float[4,6] x) => (float[] y) {" + rounding("a", "x", 0.01, 100) +
                        rounding("y", "a", 0.01, 100) + "}");
  model.expect({"elementwise +quantize"});
}

TEST_CASE("the parts of a concat are rounded where they are made") {
  const TestModel model(
      "(float[4,6] x, float[12,5] w) => (float[] y) { a = Exp(x) b = Abs(x) c = Concat<axis = "
      "1>(a, b)" +
      rounding("d", "c", 0.02, 0) + rounded_weights("e", "w") + "y = MatMul(d, e) }");
  model.expect({"elementwise +exp", "elementwise +abs", "matmul"});
}

}  // namespace
}  // namespace pipit::test
