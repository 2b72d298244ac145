// A thread of a tiled kernel works on four neighbouring columns at a time.
#pragma once

#include "kernels/cuda/arguments.h"
#include "kernels/cuda/device/memory.cuh"
#include "kernels/scalar/functions.h"

namespace pipit::cuda {

struct Quad {
  float at[quad];
};

struct Place {
  int32_t outer, inner, row, column;
};

/// Returns the quotient, and leaves the remainder in `rest`.
__device__ inline int32_t divide(uint32_t number, const Divisor& divisor, int32_t& rest) {
  const uint32_t quotient = (__umulhi(number, divisor.multiplier) + number) >> divisor.shift;
  rest = number - quotient * divisor.value;
  return quotient;
}

/// `line` counts the rows of all the matrices.
__device__ inline Place place_of(const Result& result, uint32_t line, int32_t column) {
  Place place{.column = column};
  place.outer = divide(divide(line, result.rows, place.row), result.inner, place.inner);
  return place;
}

__device__ inline int32_t offset_of(const Matrix& matrix, const Place& place) {
  return place.outer * matrix.strides[0] + place.inner * matrix.strides[1] +
         place.row * matrix.strides[2] + place.column * matrix.strides[3];
}

/// Columns from `columns` on repeat the last one.
__device__ inline Quad load_quad(const Matrix& matrix, const Place& place, int32_t columns) {
  const int32_t offset = offset_of(matrix, place);
  if (matrix.has_quads && matrix.is_half) {
    const uint2 bits =
        *reinterpret_cast<const uint2*>(static_cast<const __half*>(matrix.data) + offset);
    const float2 low = __half22float2(reinterpret_cast<const __half2&>(bits.x)),
                 high = __half22float2(reinterpret_cast<const __half2&>(bits.y));
    return {low.x, low.y, high.x, high.y};
  }
  if (matrix.has_quads) {
    const float4 values =
        *reinterpret_cast<const float4*>(static_cast<const float*>(matrix.data) + offset);
    return {values.x, values.y, values.z, values.w};
  }
  Quad values;
  for (int i = 0; i < quad; ++i) {
    values.at[i] = load_real(matrix.data, matrix.is_half,
                             offset + min(i, columns - 1 - place.column) * matrix.strides[3]);
  }
  return values;
}

__device__ inline void store_quad(const Matrix& matrix, const Place& place, int32_t columns,
                                  const Quad& values) {
  const int32_t offset = offset_of(matrix, place);
  const auto& at = values.at;
  if (matrix.has_quads && matrix.is_half) {
    const __half2 low = __floats2half2_rn(at[0], at[1]), high = __floats2half2_rn(at[2], at[3]);
    *reinterpret_cast<uint2*>(static_cast<__half*>(matrix.data) + offset) = {
        reinterpret_cast<const uint32_t&>(low), reinterpret_cast<const uint32_t&>(high)};
  } else if (matrix.has_quads) {
    *reinterpret_cast<float4*>(static_cast<float*>(matrix.data) + offset) = {at[0], at[1], at[2],
                                                                             at[3]};
  } else {
    for (int i = 0; i < quad; ++i) {
      if (place.column + i < columns)
        store_real(matrix.data, matrix.is_half, offset + i * matrix.strides[3], at[i]);
    }
  }
}

__device__ __noinline__ inline float apply_rare(Activation activation, float x, float y) {
  return scalar::apply(activation, x, y);
}

/// The listed functions are compiled in line, and the rest share one call.
template <Function... Common>
__device__ inline void apply_stage(const Activation& stage, Quad& x, const Quad& y) {
  const auto in_line = [&](Function function) {
    if (stage.function != function) return false;
    for (int i = 0; i < quad; ++i)
      x.at[i] = scalar::apply({function, stage.alpha, stage.beta}, x.at[i], y.at[i]);
    return true;
  };
  if ((in_line(Common) || ...)) return;
#pragma unroll
  for (int i = 0; i < quad; ++i) x.at[i] = apply_rare(stage, x.at[i], y.at[i]);
}

/// Applies the epilogue and stores.
__device__ inline void finish(const Result& result, const Place& place, Quad values) {
  using enum Function;
#pragma unroll 1
  for (const Result::TiledStage& stage : result.epilogue) {
    Quad operand{};
    if (takes_operand(stage.function)) operand = load_quad(stage.operand, place, result.columns);
    if (stage.swapped) {
      const Quad first = operand;
      operand = values;
      values = first;
    }
    apply_stage<add, relu, clip, multiply, silu, hard_swish, gelu>(stage, values, operand);
  }
  store_quad(result.output, place, result.columns, values);
}

/// Where the window of output pixel `row` starts: on which image, line and pixel of the input.
struct Corner {
  int32_t image_row, y, x;

  Corner() = default;
  __device__ Corner(const Geometry& geometry, int32_t row) {
    image_row = divide(divide(row, geometry.output_width, x), geometry.output_height, y) *
                geometry.height * geometry.width;
    y = y * geometry.window[0].stride - geometry.window[0].pad_begin;
    x = x * geometry.window[1].stride - geometry.window[1].pad_begin;
  }

  /// The input's row under a tap, or -1 in the padding.
  __device__ int32_t row_under(const Geometry& geometry, int32_t tap_y, int32_t tap_x) const {
    const uint32_t at_y = y + tap_y * geometry.window[0].dilation,
                   at_x = x + tap_x * geometry.window[1].dilation;
    const bool is_inside = at_y < static_cast<uint32_t>(geometry.height) &&
                           at_x < static_cast<uint32_t>(geometry.width);
    return is_inside ? static_cast<int32_t>(image_row + at_y * geometry.width + at_x) : -1;
  }
};

}  // namespace pipit::cuda
