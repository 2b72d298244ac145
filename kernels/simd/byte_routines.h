// The vector code for quantized tensors. It has a table of its own, so that firmware without them
// does not link it.
#pragma once

#include "kernels/simd/routines.h"

namespace pipit::simd {

using BytePlane = PlaneOf<uint8_t>;

/// What happens in registers to a sum, after it has been scaled and biased. Planes start at the
/// block.
struct ByteHead {
  /// To the nearest whole number from `least` to `most`, if it `rounds`.
  bool rounds = false;
  float least = 0, most = 255;
  /// It is then multiplied and shifted.
  float factor = 1, shift = 0;

  float residual_factor = 0;
  BytePlane residual;

  float low = -infinity, high = infinity;
  /// One has data. Bytes get the nearest whole number.
  BytePlane bytes;
  Plane reals;
};

/// A panel starts with a row of each, and then has a row for each four of the depth. The last four
/// of a tap may overlap those before, with weights of zero.
enum PanelRow { first_sums, scales, biases, panel_rows };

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

  void (*widen)(const BytePlane& from, Grid grid, const Plane& to, int rows, int columns);
  void (*narrow)(const Plane& from, const BytePlane& to, Grid grid, int rows, int columns);
  void (*look_up)(const BytePlane& from, const uint8_t* table, const BytePlane& to, int rows,
                  int columns);
  void (*maximum)(const FoldOf<uint8_t>& fold);
  void (*sum)(const FoldOf<uint8_t, float>& fold, Grid grid);
  void (*copy)(const uint8_t* from, uint8_t* to, const Box& box);
};

const ByteRoutines& byte_routines_for(const DeviceContext& context);

}  // namespace pipit::simd
