// The simd kernels. Each has a C symbol of its own, so that firmware can link only what it uses.
#pragma once

#include "runtime/kernel.h"

// clang-format off
/// Calls X with each name, which follows `pipit_simd_` in its symbol, in order of preference.
#define PIPIT_SIMD_KERNELS(X) \
  X(winograd) X(depthwise) X(bf16_direct) X(direct) X(bf16_matmul) X(matmul) X(pool) \
  X(elementwise) X(softmax) \
  X(softmax_across) X(normalize) X(rms_normalize) X(normalize_columns) X(transposed_taps) \
  X(reduce) X(copy) X(resample) X(best) X(rnn) X(gru) X(lstm) \
  X(byte_depthwise) X(byte_direct) X(byte_matmul) X(byte_pool) X(byte_reduce) X(byte_elementwise) \
  X(byte_copy) X(look_up)
// clang-format on

namespace pipit::simd {

#define PIPIT_DECLARE(name) extern "C" const Kernel pipit_simd_##name;
PIPIT_SIMD_KERNELS(PIPIT_DECLARE)
#undef PIPIT_DECLARE

}  // namespace pipit::simd
