#include "tests/support/test_model.h"

namespace pipit::test {
namespace {

TestModel after_product(const std::string& outputs, const std::string& nodes) {
  return TestModel("(float[1,8] x, float[8,8] w, float[4,8] z) => (" + outputs +
                   ") { p = MatMul(x, w) " + nodes + " }");
}

TEST_CASE("a residual and an activation join the product") {
  after_product("float[] y", "s = Add(x, p) y = Relu(s)").expect({"matmul +add +relu"});
}

TEST_CASE("operands keep their order") {
  after_product("float[] y", "y = Sub(x, p)").expect({"matmul +subtract"});
}

TEST_CASE("a tensor that something else reads is not fused away") {
  after_product("float[] y, float[] p", "y = Relu(p)").expect({"matmul", "elementwise +relu"});
}

TEST_CASE("an operand that enlarges the result is no epilogue") {
  after_product("float[] y", "y = Add(p, z)").expect({"matmul", "elementwise +add"});
}

TEST_CASE("a long chain is split") {
  after_product("float[] y",
                "a = Sin(p) b = Sin(a) c = Sin(b) d = Sin(c) e = Sin(d) f = Sin(e) y = Cos(f)")
      .expect({"matmul +sin +sin +sin +sin +sin +sin", "elementwise +cos"});
}

}  // namespace
}  // namespace pipit::test
