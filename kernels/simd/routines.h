// The vector code, compiled once for each instruction set. A routine sees only pointers, strides
// and counts; the kernels around it plan the work and share it among threads.
#pragma once

#include <limits>
#include <span>

#include "runtime/context.h"
#include "schema/step.h"

namespace pipit::simd {

/// A multiple of the rows of every register tile of a product.
inline constexpr int tile_rows = 24;
inline constexpr float infinity = std::numeric_limits<float>::infinity();

/// A matrix whose columns are adjacent, or all the same.
template <class T>
struct PlaneOf {
  T* data = nullptr;
  ptrdiff_t row_stride = 0;
  bool is_uniform_along_rows = false;
  /// Of element (0, 0), which lies before `data` in a strip.
  ptrdiff_t offset = 0;

  T* at(ptrdiff_t row, ptrdiff_t column) const {
    return data + (offset + row * row_stride + (is_uniform_along_rows ? 0 : column));
  }
};
using Plane = PlaneOf<float>;

/// A step's output and epilogue. The usual first stages form the head, which is applied in
/// registers. The rest are passes over the stored output, while it is in the cache.
struct Epilogue {
  struct Later : Activation {
    bool swapped = false;
    Plane operand;
  };
  Plane output;
  const float* bias = nullptr;
  Plane residual;
  float low = -infinity, high = infinity;
  InlineList<Later, max_stages> rest;

  bool clamps() const { return low > -infinity || high < infinity; }
  bool has_head() const { return bias != nullptr || residual.data != nullptr || clamps(); }
};

/// A part of the output.
struct Block {
  ptrdiff_t row, column;
  int rows, columns;
};

/// The rows of a product's left operand that a block needs.
template <class T>
struct LeftOf {
  /// Evenly spaced rows, unless there are `starts`.
  const T* data = nullptr;
  ptrdiff_t row_stride = 0;
  /// A convolution's row comes in one piece for each tap: `starts[tap * tap_stride + row] + shift`.
  const T* const* starts = nullptr;
  ptrdiff_t tap_stride = 0, shift = 0;
  int taps = 1;
  /// Of one piece.
  int depth = 0;
};
using Left = LeftOf<float>;

/// Floats to fetch into the cache along the way, for later work.
struct Ahead {
  const float* data = nullptr;
  ptrdiff_t size = 0;
};

/// Runs of pixels that later work will touch, each with its first float and its count of pixels.
struct Sweep {
  InlineList<Ahead, 24> runs;
  ptrdiff_t pixel_stride = 0;
  int channels = 0;
};

/// Lines of an image that a window moves along. Pixel x of a line is the `first_x` + x of the
/// window's own count, and reads as zero outside 0 to `width` - 1.
template <class T>
struct LinesOf {
  static constexpr int most = 16;
  /// Null in the padding.
  std::array<const T*, most> starts;
  ptrdiff_t pixel_stride;
  int first_x, width;
};
using Lines = LinesOf<float>;

/// Lines of the output. `block` starts at the first one and counts its pixels, which are
/// `pixel_rows` apart. The others follow `line_rows` apart.
struct Patch {
  Block block;
  int lines;
  ptrdiff_t line_rows, pixel_rows = 1;
};

/// The transformed tiles of Winograd's algorithm.
struct Tiles {
  float* data;
  ptrdiff_t tile_stride, position_stride;
};

/// For F(m x m, 3 x 3), whose tiles have (m + 2)^2 positions.
struct WinogradRoutines {
  /// Turns 9 taps into all the positions, in place. Each has `size` floats, in whole vectors.
  void (*transform_weights)(float* weights, ptrdiff_t size);
  /// Of `count` tiles side by side. It writes whole vectors.
  void (*transform_inputs)(const Lines& lines, int count, int channels, const Tiles& to);
  /// Stores the patch of tiles side by side, through the epilogue's head.
  void (*transform_outputs)(const Tiles& sums, const Epilogue& epilogue, const Patch& patch);
};

/// A depthwise convolution with a square window, for up to `most_lines` lines of the output.
struct SlideRoutine {
  int most_lines;
  /// The weights are [vector of channels][tap][lane]. It applies a head that has no residual,
  /// and fetches as much as it uses from `next_input` and `next_output`, unless they are null.
  void (*slide)(const Lines& lines, const float* weights, const Epilogue& epilogue,
                const Patch& patch, const float* next_input, const float* next_output);
};

/// to[row] = the reduction of from[row] and the `taps` - 1 rows that follow it `tap_stride` apart.
template <class From, class To = From>
struct FoldOf {
  PlaneOf<From> from;
  PlaneOf<To> to;
  int rows, columns, taps;
  ptrdiff_t tap_stride;
  /// Sums are multiplied by it.
  float scale;
};
using Fold = FoldOf<float>;

/// A strided copy, with the innermost axis last.
struct Box {
  std::array<int32_t, 3> shape;
  std::array<ptrdiff_t, 3> from_strides, to_strides;
};

/// How one tap of a panel of a right operand is packed: as [depth][whole vectors of columns]. A
/// narrow one that would leave half of a vector empty is [pair of depth][column][2] instead, and
/// the last pair of an odd depth overlaps the one before it and starts with a zero.
struct PanelShape {
  constexpr PanelShape(int lanes, bool has_pairs, int columns, int depth)
      : is_paired(has_pairs && depth >= 8 && columns < 3 * lanes &&
                  (columns - 1) % lanes < lanes / 2),
        vectors(((is_paired ? 2 : 1) * columns + lanes - 1) / lanes),
        size(ptrdiff_t{vectors} * lanes * (is_paired ? (depth + 1) / 2 : depth)) {}

  bool is_paired;
  int vectors;
  /// In floats. Pairs never make it larger.
  ptrdiff_t size;
};

/// All that the memory of a kernel depends on, so that any machine can measure it for any other.
struct Geometry {
  constexpr explicit Geometry(InstructionSet set)
      : lanes(set == InstructionSet::sse2 || set == InstructionSet::neon
                  ? 4
                  : (set == InstructionSet::avx2 ? 8 : 16)),
        registers(set < InstructionSet::avx512 ? 16 : 32) {}

  int lanes, registers;
  /// The columns of a whole panel.
  int panel = registers / 8 * lanes;
  /// Whether it has the tiles for `PanelShape::is_paired`. Narrower vectors are seldom half empty.
  bool has_pairs = lanes >= 16;
};

/// The size and stride of each window that has a `SlideRoutine`.
inline constexpr std::array<WindowAxis, 5> sliding_windows{
    {{3, 1}, {3, 2}, {5, 1}, {5, 2}, {7, 1}}};

/// A stand-in context gets its geometry and no code.
struct Routines : Geometry {
  /// Applies the whole epilogue to a block's values at `source`, and stores them.
  void (*finish)(const Epilogue& epilogue, const Block& block, const Plane& source);
  /// to = stage(from), with planes that start at the block.
  void (*apply)(const Epilogue::Later& stage, const Plane& from, const Plane& to, int rows,
                int columns);
  /// Applies the stages after the head to a block of the output.
  void (*finish_rest)(const Epilogue& epilogue, const Block& block);
  /// Computes the columns of one panel, and stores them through the epilogue's head.
  void (*multiply)(const Left& left, const float* panel, const Epilogue& epilogue,
                   const Block& block, Ahead ahead);
  /// Plain products of `rows` tiles with one panel, for each position.
  void (*multiply_positions)(const Tiles& left, const float* panels, int depth, int positions,
                             int rows, int columns, const Tiles& sums, const float* next_panels,
                             std::span<const Sweep> sweeps);
  /// For m = 2, 4 and 6.
  std::array<WinogradRoutines, 3> winograd;
  std::array<SlideRoutine, sliding_windows.size()> slides;
  /// Adds `pixels` rows of `from`, times one row of weights as `slides` have them, to those of
  /// `to`.
  void (*add_tap)(const Plane& from, const float* weights, int taps, const Plane& to, int pixels,
                  int channels);
  void (*fold)(Reduction reduction, const Fold& fold);
  void (*copy)(const float* from, float* to, const Box& box);

  /// to = sum of weights[i] * rows[i]
  void (*blend)(const float* const* rows, const float* weights, int count, float* to, int columns);
  void (*softmax_rows)(const Plane& from, const Plane& to, int rows, int columns);
  void (*softmax_columns)(const Plane& from, const Plane& to, int rows, int columns);
  void (*normalize)(const Plane& from, const Plane& to, int rows, int columns, bool centres,
                    float epsilon);
  /// The first place of a row's largest or smallest value.
  int (*find_best)(const float* row, int columns, bool is_maximum);
};

const Routines& routines_for(const DeviceContext& context);

}  // namespace pipit::simd
