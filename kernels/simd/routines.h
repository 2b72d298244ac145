// The vector code, compiled once for each instruction set. A routine sees only pointers, strides
// and counts; the kernels around it plan the work and share it among threads.
#pragma once

#include <limits>

#include "runtime/context.h"
#include "schema/step.h"

namespace pipit::simd {

/// The rows of a product's register tile.
inline constexpr int tile_rows = 6;
/// The columns of the widest one.
inline constexpr int widest_panel = 64;
inline constexpr float infinity = std::numeric_limits<float>::infinity();

/// A matrix whose columns are adjacent, or all the same.
struct Plane {
  float* data = nullptr;
  ptrdiff_t row_stride = 0;
  bool is_uniform_along_rows = false;

  float* at(ptrdiff_t row, ptrdiff_t column) const {
    return data + row * row_stride + (is_uniform_along_rows ? 0 : column);
  }
};

/// A step's output and epilogue. The usual first stages form the head, which costs no pass of its
/// own.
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

/// Up to `tile_rows` rows of a product's left operand. A convolution's row comes in one piece for
/// each tap, so `starts[tap * tile_rows + row]` is where its `depth` elements begin.
struct LeftTile {
  const float* const* starts;
  int taps, depth;
};

/// Pixels in a line whose windows have the same taps.
struct PixelRun {
  const float* input;
  ptrdiff_t pixel_stride;
  int taps;
  const ptrdiff_t* offsets;
  /// A row of the channels' weights for each tap; null for a pool.
  const float* const* weights;
  Reduction reduction;
  /// Of a mean.
  float scale;
  /// How many taps in a row are `pixel_stride` apart, or 0.
  int line_width;
};

/// For F(m x m, 3 x 3), whose tiles have (m + 2)^2 positions.
struct WinogradRoutines {
  /// Transforms `channels` of the pixels of one tile, to `position_stride` apart.
  void (*transform_input)(const float* const* pixels, int channels, float* to,
                          ptrdiff_t position_stride);
  /// Turns one tile of a panel's sums into m lines of m pixels, each a panel wide.
  void (*transform_output)(const float* from, ptrdiff_t position_stride, int columns, float* to,
                           ptrdiff_t line_stride);
};

struct Routines {
  int lanes;
  /// Right operands are packed as [panel][depth][`panel` columns].
  int panel;

  /// Applies the epilogue to a block's values at `source`, and stores them.
  void (*finish)(const Epilogue& epilogue, const Block& block, const float* source,
                 ptrdiff_t source_stride);
  /// Computes and finishes a block of up to `tile_rows` rows, over as many panels as it spans.
  void (*multiply)(const LeftTile& left, const float* panels, const Epilogue& epilogue,
                   const Block& block);
  /// Plain products of `block.rows` rows with one panel, for each position of a Winograd tile.
  void (*multiply_positions)(const float* left, ptrdiff_t left_stride, const float* panels,
                             int depth, int positions, const Block& block, float* sums,
                             ptrdiff_t sums_stride);
  /// For m = 2 and m = 4.
  std::array<WinogradRoutines, 2> winograd;
  /// The block's rows are the run's pixels, and it has at least `lanes` columns.
  void (*slide)(const PixelRun& run, const Epilogue& epilogue, const Block& block);

  /// to = sum of weights[i] * rows[i]
  void (*blend)(const float* const* rows, const float* weights, int count, float* to, int columns);
  /// to = the mean of `rows` rows
  void (*average)(const float* from, ptrdiff_t stride, int rows, float* to, int columns);
  void (*softmax)(const float* from, float* to, int columns);
  void (*normalize)(const float* from, float* to, int columns, bool centres, float epsilon);
};

const Routines& routines_for(const DeviceContext& context);

}  // namespace pipit::simd
