// The vector code for quantized tensors. It has a table of its own, so that firmware without them
// does not link it.
#pragma once

#include "kernels/simd/routines.h"

namespace pipit::simd {

using BytePlane = PlaneOf<uint8_t>;

/// What happens in registers to a sum, after it has been scaled and biased. Planes start at the
/// block.
struct ByteHead {
  /// To the nearest whole number from `low` to `high`, which is then multiplied and shifted.
  struct Rounding {
    float low = 0, high = 255, factor = 1, shift = 0;
  };
  InlineList<Rounding, 3> roundings;
  /// Whether the panel's `late_biases` follow the first rounding.
  bool has_late_bias = false;

  /// Added after this many roundings.
  BytePlane residual;
  int residual_place = 0;
  float residual_factor = 0;

  /// If the right operand has a zero point, what that adds to each row's sums.
  const int32_t* row_terms = nullptr;

  float low = -infinity, high = infinity;
  /// One has data. Bytes get the nearest whole number.
  BytePlane bytes;
  Plane reals;
};

/// A panel starts with a row of each, and then has a row for each four of the depth. The last four
/// of a tap may overlap those before, with weights of zero.
enum PanelRow { first_sums, scales, biases, late_biases, panel_rows };

/// to = a + b or a * b, on three grids and at least `low` in steps of the last. Planes start at the
/// block.
struct Combination {
  BytePlane a, b, to;
  Grid a_grid, b_grid, to_grid;
  bool is_product;
  float low;
};

/// Depthwise dot products take as many channels as a vector has bytes. Their weights are rows with
/// a word for each: the scales, the biases, and then four taps down a column of the window, from
/// `tap_y` on. Taps above or below the window are zero.
enum DotRow { dot_scales, dot_biases, first_dot_taps };
constexpr int dot_row_of(int size, int tap_y, int tap_x) {
  return first_dot_taps + (tap_y + 2) * size + tap_x;
}
constexpr int dot_rows(int size) { return dot_row_of(size, size, 0); }
/// Vectors interleave and pack within blocks of 16 bytes, which puts the channels in this order.
constexpr int dot_place_of(int channel, int lanes) {
  return channel / 4 % 4 * lanes + channel / 16 * 4 + channel % 4;
}

struct ByteSlideRoutine {
  int most_lines;
  /// As SlideRoutine's. The padding is `zero_point`, and the head neither rounds nor has a
  /// residual.
  void (*slide)(const LinesOf<uint8_t>& lines, int zero_point, const float* weights,
                const float* biases, const ByteHead& head, const Patch& patch);
};

struct ByteRoutines : Geometry {
  /// Whether one instruction multiplies and adds four bytes.
  bool has_dot_product;
  /// What the tile subtracts from each byte of the left operand.
  int left_shift;

  void (*multiply)(const LeftOf<uint8_t>& left, const float* panel, const ByteHead& head, int rows,
                   int columns, Ahead ahead);
  /// For the first of `sliding_windows`.
  std::array<ByteSlideRoutine, 4> slides;
  /// The same with dot products, if there are any. They write bytes only.
  std::array<ByteSlideRoutine, 4> dot_slides;

  void (*widen)(const BytePlane& from, Grid grid, const Plane& to, int rows, int columns);
  void (*narrow)(const Plane& from, const BytePlane& to, Grid grid, int rows, int columns);
  void (*look_up)(const BytePlane& from, const uint8_t* table, const BytePlane& to, int rows,
                  int columns);
  void (*combine)(const Combination& combination, int rows, int columns);
  /// to[row] = factor * the sum of the row.
  void (*sum_rows)(const LeftOf<uint8_t>& left, int rows, int32_t factor, int32_t* to);
  void (*maximum)(const FoldOf<uint8_t>& fold);
  void (*sum)(const FoldOf<uint8_t, float>& fold, Grid grid);
  void (*copy)(const uint8_t* from, uint8_t* to, const Box& box);
};

const ByteRoutines& byte_routines_for(const DeviceContext& context);

}  // namespace pipit::simd
