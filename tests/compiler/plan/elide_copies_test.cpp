#include "tests/support/test_model.h"

namespace pipit::test {
namespace {

TEST_CASE("steps write straight into nested concats and into outputs") {
  TestModel(R"((float[3,4] x) => (float[] y) {
      a = Sin(x)
      b = Cos(a)
      c = Concat<axis = 1>(a, b)
      d = Tanh(x)
      y = Concat<axis = 1>(d, c)
    })")
      .expect({"elementwise +sin", "elementwise +cos", "elementwise +tanh"});
}

TEST_CASE("a tensor has one home, so an input or a second slot takes a copy") {
  TestModel("(float[3,4] x) => (float[] y) { a = Sin(x) y = Concat<axis = 0>(a, x, a) }")
      .expect({"elementwise +sin", "copy", "copy"});
}

TEST_CASE("a tensor stays where another reader's view of it needs it") {
  TestModel(R"((float[3,4] x) => (float[] y, float[] z) <int64[1] flat = {12}> {
      a = Sin(x)
      y = Concat<axis = 1>(a, x)
      b = Reshape(a, flat)
      z = Softmax(b)
    })")
      .expect({"elementwise +sin", "copy", "copy", "softmax"});
}

}  // namespace
}  // namespace pipit::test
