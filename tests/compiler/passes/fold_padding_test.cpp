#include "tests/support/test_model.h"

namespace pipit::test {
namespace {

TestModel padded(const std::string& fill, const std::string& layer) {
  return TestModel(
      "(float[1,1,6,6] x, float[1,1,3,3] w) => (float[] y) <int64[8] pads = {0, 0, 0, 1, 0, 0, 1, "
      "2}, float fill = {" +
      fill + "}> { p = Pad(x, pads, fill) y = " + layer + " }");
}

TEST_CASE("zeros become a convolution's padding") {
  padded("0", "Conv(p, w)").expect({"convolution"});
}

TEST_CASE("other values, and zeros before a pool, stay") {
  padded("1", "Conv(p, w)").expect({"copy", "copy", "copy", "copy", "convolution"});
  padded("0", "MaxPool<kernel_shape = [3, 3]>(p)").expect({"copy", "copy", "copy", "copy", "pool"});
}

}  // namespace
}  // namespace pipit::test
