#pragma once

#include "runtime/kernel.h"

namespace pipit::cuda {

/// Matrix products, in the library of cuDNN's kernels.
extern const Kernel cublas_kernel;

}  // namespace pipit::cuda
