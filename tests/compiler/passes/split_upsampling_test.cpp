#include "tests/support/test_model.h"

namespace pipit::test {
namespace {

TestModel upsampling(const std::string& attributes) {
  return TestModel(
      "(float[2,5,4,8] x, float[8,6,2,3] w1, float[6] w2) => (float[] y) { a = Transpose<perm = "
      "[0, 3, 1, 2]>(x) b = ConvTranspose<" +
      attributes + ">(a, w1, w2) c = Relu(b) y = Transpose<perm = [0, 2, 3, 1]>(c) }");
}

TEST_CASE("windows that tile the output become a pointwise convolution") {
  upsampling("strides = [2, 3]").expect({"convolution +add +relu", "copy"});
}

TEST_CASE("windows that overlap, or are cropped, stay") {
  upsampling("strides = [2, 2]").expect({"transposed_convolution +add +relu"});
  upsampling("strides = [2, 3], pads = [0, 0, 1, 0]").expect({"transposed_convolution +add +relu"});
}

}  // namespace
}  // namespace pipit::test
