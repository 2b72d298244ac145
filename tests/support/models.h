// Graphs that several tests use.
#pragma once

namespace pipit::test {

inline constexpr const char* perceptron = R"(
  (float[2,16] x, float[16,32] w1, float[32] w2, float[32,10] w3) => (float[2,10] y) {
    [hidden] h = Gemm(x, w1, w2)
    r = Relu(h)
    [scores] y = MatMul(r, w3)
  })";

inline constexpr const char* small_network = R"(
  (float[1,3,33,33] x, float[16,3,3,3] w1, float[16,1,3,3] w2, float[32,10] w3) => (float[1,10] y) {
    a = Conv<pads = [1, 1, 1, 1]>(x, w1)
    b = Conv<pads = [1, 1, 1, 1], group = 16>(a, w2)
    c = Erf(b)
    d = Concat<axis = 1>(a, c)
    e = MaxPool<kernel_shape = [2, 2]>(d)
    f = GlobalAveragePool(e)
    g = Flatten(f)
    h = MatMul(g, w3)
    y = Softmax(h)
  })";

}  // namespace pipit::test
