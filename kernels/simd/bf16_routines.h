// The vector code for products in bf16, which only CPUs with such arithmetic have.
#pragma once

#include "kernels/simd/routines.h"

namespace pipit::simd {

/// A word holds two bf16 that are neighbours in depth.
struct Bf16Routines : Geometry {
  /// Rounds each row of `left` to dense words. An odd tap ends in a zero.
  void (*round_rows)(const Left& left, int rows, float* to);
  /// As Routines::multiply, on words.
  void (*multiply)(const Left& left, const float* panel, const Epilogue& epilogue,
                   const Block& block, Ahead ahead);
};

/// Null if the CPU has no bf16 arithmetic.
const Bf16Routines* bf16_routines_for(const DeviceContext& context);

}  // namespace pipit::simd
