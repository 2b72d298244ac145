// The reference kernels. Each op and type has a C symbol of its own, so that firmware can link only
// what it uses.
#pragma once

#include "runtime/kernel.h"

// clang-format off
/// The compiler widens the other types to these.
#define PIPIT_BY_ARITHMETIC_TYPE(X, op) \
  X(op##_f32) X(op##_f64) X(op##_i32) X(op##_i64) X(op##_u64) X(op##_boolean)
#define PIPIT_BY_BITS(X, op) X(op##_8) X(op##_16) X(op##_32) X(op##_64)
#define PIPIT_BY_TYPE(X, op) \
  PIPIT_BY_ARITHMETIC_TYPE(X, op) \
  X(op##_f16) X(op##_bf16) X(op##_i8) X(op##_u8) X(op##_i16) X(op##_u16) X(op##_u32)

/// Calls X with each name, which follows `pipit_reference_` in its symbol.
#define PIPIT_REFERENCE_KERNELS(X) \
  PIPIT_BY_BITS(X, copy) PIPIT_BY_BITS(X, select) PIPIT_BY_BITS(X, gather) \
  PIPIT_BY_TYPE(X, cast_from) \
  PIPIT_BY_ARITHMETIC_TYPE(X, elementwise) PIPIT_BY_ARITHMETIC_TYPE(X, matmul) \
  PIPIT_BY_ARITHMETIC_TYPE(X, reduce) PIPIT_BY_ARITHMETIC_TYPE(X, cumulative_sum) \
  PIPIT_BY_ARITHMETIC_TYPE(X, top_k) PIPIT_BY_ARITHMETIC_TYPE(X, scatter) \
  X(convolution) X(transposed_convolution) X(pool) X(softmax) X(log_softmax) X(normalize) \
  X(rms_normalize) X(resample) X(grid_sample) X(rnn) X(gru) X(lstm) X(convolution_i32) \
  X(quantized_convolution) X(quantized_matmul) X(quantized_elementwise) X(quantized_pool) \
  X(quantized_reduce) X(look_up)
// clang-format on

namespace pipit::reference {

#define PIPIT_DECLARE(name) extern "C" const Kernel pipit_reference_##name;
PIPIT_REFERENCE_KERNELS(PIPIT_DECLARE)
#undef PIPIT_DECLARE

}  // namespace pipit::reference
