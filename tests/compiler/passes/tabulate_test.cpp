#include "tests/support/qdq.h"
#include "tests/support/test_model.h"

namespace pipit::test {
namespace {

std::string gated_by(const std::string& gate) {
  return "(float[4,6] x, float[4,6] other) => (float[] y) {" + rounding("a", "x", 0.01, 100) +
         "s = Sigmoid(" + gate + ")" + rounding("b", "s", 0.004, 0) + "m = Mul(a, b)" +
         rounding("y", "m", 0.005, 70) + "}";
}

TEST_CASE("any arithmetic on one quantized value is one table") {
  TestModel(gated_by("a")).expect({"elementwise", "look_up", "elementwise"});
}

TEST_CASE("arithmetic on two values is no table") {
  CHECK(std::ranges::count(TestModel(gated_by("other")).steps(), "look_up") == 0);
}

}  // namespace
}  // namespace pipit::test
