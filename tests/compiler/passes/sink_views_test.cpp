#include "tests/support/test_model.h"

namespace pipit::test {
namespace {

TEST_CASE("the transposes around each layer of a channels-last model cancel") {
  TestModel(
      R"((float[1,9,9,4] x, float[8,4,3,3] w1, float[8] w2, float[8,8,1,1] w3) => (float[] y) {
      a = Transpose<perm = [0, 3, 1, 2]>(x)
      b = Conv(a, w1)
      c = Transpose<perm = [0, 2, 3, 1]>(b)
      d = Add(c, w2)
      e = Relu(d)
      f = Transpose<perm = [0, 3, 1, 2]>(e)
      g = Conv(f, w3)
      y = Transpose<perm = [0, 2, 3, 1]>(g)
    })")
      .expect({"convolution +add +relu", "convolution"});
}

TEST_CASE("a reshape does not hide a bias") {
  TestModel(R"((float[6,8] x, float[8,4] w1, float[4] w2) => (float[] y) <int64[3] s = {2, 3, 4}> {
      a = MatMul(x, w1)
      b = Reshape(a, s)
      y = Add(b, w2)
    })")
      .expect({"matmul +add"});
}

}  // namespace
}  // namespace pipit::test
