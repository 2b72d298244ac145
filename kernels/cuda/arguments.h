// What the host hands to the kernels in device/. Each kernel takes one of these by value.
#pragma once

#include "schema/step.h"

namespace pipit::cuda {

inline constexpr int warp_size = 32;
inline constexpr int block_threads = 256;

/// For the plain kernels, which run an op of kernels/scalar.
struct PlainArguments {
  Step step;
  Dims domain;
  int32_t items;
  /// For ops with teams, a power of two up to a warp. The block's threads are dealt out among them.
  int32_t items_per_block;
  /// Neighbouring items differ on axis 1 first, since that is how the output lies in memory.
  bool is_channels_last;
  std::byte* scratch;
  uint32_t* failure;
};

/// An f32 or f16 operand of a tiled kernel, seen as [outer, inner, rows, columns].
struct Matrix {
  void* data;
  std::array<int32_t, 4> strides;
  bool is_half;
  /// Whether the columns come in aligned runs of `quad`, which one instruction moves.
  bool has_quads;
};

inline constexpr int quad = 4;

/// A number to divide by with a multiplication and a shift. Dividends are below 2^31.
struct Divisor {
  uint32_t value = 1;
  uint32_t multiplier = 1;
  uint32_t shift = 0;
};

/// A tiled kernel's output, and the epilogue on the way there.
struct Result {
  struct TiledStage : Activation {
    bool swapped;
    Matrix operand;
  };
  Matrix output;
  Divisor inner;
  Divisor rows;
  int32_t columns;
  InlineList<TiledStage, max_stages> epilogue;
};

/// A window over images whose rows are pixels and whose columns are channels.
struct Geometry {
  std::array<WindowAxis, 2> window;
  int32_t height, width;
  Divisor output_height, output_width;
};

struct MapArguments {
  Result result;
  Matrix input;
  Divisor quads_per_row;
  uint32_t quads;
};

/// A depthwise convolution, or a pool if `weights` has no data.
struct WindowArguments {
  MapArguments map;
  Geometry geometry;
  /// Rows are taps.
  Matrix weights;
  Reduction reduction;
  bool count_padding;
};

/// Softmax or a normalisation along the columns, which fit one warp's registers.
struct RowArguments {
  static constexpr int most_columns = 8 * quad * warp_size;
  Result result;
  Matrix input;
  uint32_t rows;
  Op op;
  float epsilon;
};

/// result[row, column] = sum over k of left[row, k] * right[column, k]. A convolution's k runs over
/// taps and then channels, and a matrix product is one with a single tap.
struct ProductArguments {
  static constexpr int tile = 32;
  /// Of k, for one pass of a warp, and for one thread's load in it.
  static constexpr int chunk_bytes = 64, piece_bytes = 16;
  static constexpr int warps = block_threads / warp_size;

  Result result;
  /// Their `has_quads` says that k comes in aligned pieces.
  Matrix left, right;
  Geometry geometry;
  Divisor channels, window_width;
  int32_t depth;
  /// How many warps of a block, and how many blocks, share the k of one tile.
  int32_t warps_per_tile, blocks_per_tile;
  Divisor column_tiles;
  int32_t tiles;
  float* partial_sums;
  uint32_t* counters;
};

}  // namespace pipit::cuda
