#include "kernels/simd/float_arithmetic.h"

namespace pipit::simd {

constinit const Kernel pipit_simd_direct =
    kernel_of<Product<FloatArithmetic>>(Op::convolution, "direct");
constinit const Kernel pipit_simd_matmul =
    kernel_of<Product<FloatArithmetic>>(Op::matmul, "product");

}  // namespace pipit::simd
