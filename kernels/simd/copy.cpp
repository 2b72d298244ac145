#include "kernels/simd/copy.h"

namespace pipit::simd {

constinit const Kernel pipit_simd_copy = kernel_of<Copy<float, routines_for>>(Op::copy, "boxes");

}  // namespace pipit::simd
