#include "tests/support/test_model.h"

namespace pipit::test {
namespace {

TEST_CASE("images are reordered once on the way in and once on the way out") {
  TestModel(R"((float[1,3,8,8] x, float[4,3,3,3] w1, float[4,3,3,3] w2) => (float[] y) {
      a = Conv(x, w1)
      b = Conv(x, w2)
      c = Mul(a, b)
      y = MaxPool<kernel_shape = [2, 2]>(c)
    })")
      .expect({"copy", "convolution", "convolution +multiply", "pool", "copy"});
}

TEST_CASE("a channel shuffle is one copy, straight into channels-last order") {
  TestModel(
      R"((float[1,5,5,6] x, float[1,6,1,1] w) => (float[] y) <int64[5] split = {1, 2, 3, 5, 5}, int64[4] joined = {1, 6, 5, 5}> {
      a = Transpose<perm = [0, 3, 1, 2]>(x)
      b = Reshape(a, split)
      c = Transpose<perm = [0, 2, 1, 3, 4]>(b)
      d = Reshape(c, joined)
      y = Conv(d, w)
    })")
      .expect({"copy", "convolution"});
}

TEST_CASE("attention reads its heads where they are") {
  TestModel(R"((float[1,7,2,4] q, float[1,7,2,4] k) => (float[] y) {
      a = Transpose<perm = [0, 2, 1, 3]>(q)
      b = Transpose<perm = [0, 2, 3, 1]>(k)
      y = MatMul(a, b)
    })")
      .expect({"matmul"});
}

}  // namespace
}  // namespace pipit::test
