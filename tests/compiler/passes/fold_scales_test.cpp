#include "tests/support/test_model.h"

namespace pipit::test {
namespace {

TestModel after_convolution(const std::string& nodes) {
  return TestModel(
      R"((float[1,1,5,5] x, float[3,1,3,3] w, float[3] w1, float[3] w2, float[3] w3, float[3] w4) => (float[] y)
      <float[3] variance = {0.5, 1, 2}, int64[1] axes = {1}> { c = Conv(x, w, w4) )" +
      nodes + " y = ReduceMax(n, axes) }");
}

TEST_CASE("BatchNormalization folds into weights and bias") {
  after_convolution("n = BatchNormalization(c, w1, w2, w3, variance)")
      .expect({"convolution +add", "reduce"});
}

TEST_CASE("nothing folds across an activation") {
  after_convolution("r = Relu(c) n = BatchNormalization(r, w1, w2, w3, variance)")
      .expect({"convolution +add +relu +multiply +add", "reduce"});
}

TEST_CASE("a scale along the width is no scale of the channels, though the extents agree") {
  after_convolution("n = Mul(c, w1)").expect({"copy", "convolution +add +multiply", "reduce"});
}

TEST_CASE("a scale folds into a matrix product's columns") {
  TestModel(
      "(float[2,3,4] x, float[4,5] w1, float[5] w2) => (float[] y) { a = MatMul(x, w1) b = Sub(a, "
      "w2) y = Mul(b, w2) }")
      .expect({"matmul +add"});
}

}  // namespace
}  // namespace pipit::test
