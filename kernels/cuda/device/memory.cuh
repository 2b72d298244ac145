// The Memory types that the ops of kernels/scalar run on here. Each serves several element types,
// by a branch that a whole warp takes together, which keeps the number of kernels small.
#pragma once

#include <cuda_fp16.h>

#include "kernels/scalar/operation.h"

namespace pipit::cuda {

__device__ inline float load_real(const void* data, bool is_half, int32_t offset) {
  return is_half ? __half2float(static_cast<const __half*>(data)[offset])
                 : static_cast<const float*>(data)[offset];
}

__device__ inline void store_real(void* data, bool is_half, int32_t offset, float value) {
  if (is_half) {
    static_cast<__half*>(data)[offset] = __float2half(value);
  } else {
    static_cast<float*>(data)[offset] = value;
  }
}

/// f32 and f16.
struct Real {
  using Value = float;
  using Sum = float;

  __device__ static float load(const Tensor& tensor, int32_t offset) {
    return load_real(tensor.data, tensor.type == DataType::f16, offset);
  }
  __device__ static void store(const Tensor& tensor, int32_t offset, float value) {
    store_real(tensor.data, tensor.type == DataType::f16, offset, value);
  }
};

/// Integers and bool by their size, sign-extended. It moves any other type unchanged too.
struct Integer {
  using Value = int64_t;
  using Sum = int64_t;

  __device__ static int64_t load(const Tensor& tensor, int32_t offset) {
    switch (element_bytes(tensor.type)) {
      case 1: return scalar::Plain<int8_t>::load(tensor, offset);
      case 2: return scalar::Plain<int16_t>::load(tensor, offset);
      case 4: return scalar::Plain<int32_t>::load(tensor, offset);
      default: return scalar::Plain<int64_t>::load(tensor, offset);
    }
  }
  __device__ static void store(const Tensor& tensor, int32_t offset, int64_t value) {
    switch (element_bytes(tensor.type)) {
      case 1: return scalar::Plain<int8_t>::store(tensor, offset, static_cast<int8_t>(value));
      case 2: return scalar::Plain<int16_t>::store(tensor, offset, static_cast<int16_t>(value));
      case 4: return scalar::Plain<int32_t>::store(tensor, offset, static_cast<int32_t>(value));
      default: return scalar::Plain<int64_t>::store(tensor, offset, value);
    }
  }
};

}  // namespace pipit::cuda
