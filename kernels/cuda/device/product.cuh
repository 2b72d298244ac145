// Matrix products and convolutions too small to fill a GPU by their outputs alone.
//
// A warp computes a whole 32x32 tile over a share of k. The shares of a block's warps meet in
// shared memory, and those of several blocks in scratch, where the last block to arrive adds them.
// Both sums have a fixed order, so the result has the same bits every time.
#pragma once

#include "kernels/cuda/device/quads.cuh"

namespace pipit::cuda {
namespace {

using Arguments = ProductArguments;
constexpr int tile = Arguments::tile;
/// A warp loads 8 lines of each operand at a time, with 4 threads on a line.
constexpr int lines = tile / 8;

/// A thread's share of one chunk of k.
struct Pieces {
  uint4 left[lines];
  uint4 right[lines];
};

/// A warp's shared memory. The padding spreads neighbouring lines over the banks.
union alignas(16) Exchange {
  struct {
    uint4 left[tile][5];
    uint4 right[tile][5];
  } pieces;
  float sums[tile][tile + quad];
};

/// Fetches a thread's pieces, with zeros for padding and past the end of k.
template <class T>
class Loader {
 public:
  static constexpr int piece = Arguments::piece_bytes / sizeof(T);

  __device__ Loader(const Arguments& arguments, const Place& corner, int line)
      : arguments_(arguments) {
    const Place matrix{corner.outer, corner.inner, 0, 0};
    left_ = static_cast<const T*>(arguments.left.data) + offset_of(arguments.left, matrix);
    right_ = static_cast<const T*>(arguments.right.data) + offset_of(arguments.right, matrix);
    // Lines past the edge repeat the last one, and are never stored.
    for (int i = 0; i < lines; ++i) {
      corners_[i] = Corner(arguments.geometry,
                           min(corner.row + line + 8 * i, arguments.result.rows.value - 1));
      columns_[i] = min(corner.column + line + 8 * i, arguments.result.columns - 1) *
                    arguments.right.strides[2];
    }
  }

  __device__ void load(int32_t k, Pieces& pieces) const {
    if (arguments_.left.has_quads) {
      load_left(k, [&](int i) -> uint4& { return pieces.left[i]; });
    } else {
      for (int j = 0; j < piece; ++j)
        load_left(k + j, [&](int i) -> T& { return reinterpret_cast<T*>(&pieces.left[i])[j]; });
    }
    if (arguments_.right.has_quads) {
      load_right(k, [&](int i) -> uint4& { return pieces.right[i]; });
    } else {
      for (int j = 0; j < piece; ++j)
        load_right(k + j, [&](int i) -> T& { return reinterpret_cast<T*>(&pieces.right[i])[j]; });
    }
  }

 private:
  template <class Unit>
  __device__ static void fetch(Unit& unit, const T* address, bool exists) {
    unit = exists ? __ldg(reinterpret_cast<const Unit*>(address)) : Unit{};
  }

  template <class Target>
  __device__ void load_left(int32_t k, Target target) const {
    int32_t channel = 0, tap_x = 0;
    const int32_t tap_y =
        divide(divide(k, arguments_.channels, channel), arguments_.window_width, tap_x);
    for (int i = 0; i < lines; ++i) {
      const int32_t row = corners_[i].row_under(arguments_.geometry, tap_y, tap_x);
      fetch(target(i),
            left_ + (row * arguments_.left.strides[2] + channel * arguments_.left.strides[3]),
            row >= 0 && k < arguments_.depth);
    }
  }

  template <class Target>
  __device__ void load_right(int32_t k, Target target) const {
    for (int i = 0; i < lines; ++i)
      fetch(target(i), right_ + (columns_[i] + k * arguments_.right.strides[3]),
            k < arguments_.depth);
  }

  const Arguments& arguments_;
  const T* left_;
  const T* right_;
  Corner corners_[lines];
  int32_t columns_[lines];
};

/// A warp's tile in f32 arithmetic. A thread has rows line + 8i and columns part + 4j.
struct FloatTile {
  using Element = float;
  float sums[lines][8] = {};

  __device__ void add(const Pieces& pieces, Exchange& exchange, int line, int part) {
    __syncwarp();
    for (int i = 0; i < lines; ++i) {
      exchange.pieces.left[line + 8 * i][part] = pieces.left[i];
      exchange.pieces.right[line + 8 * i][part] = pieces.right[i];
    }
    __syncwarp();
#pragma unroll
    for (int step = 0; step < 4; ++step) {
      float4 a[lines];
      for (int i = 0; i < lines; ++i)
        a[i] = reinterpret_cast<const float4&>(exchange.pieces.left[line + 8 * i][step]);
      for (int j = 0; j < 8; ++j) {
        const float4 b = reinterpret_cast<const float4&>(exchange.pieces.right[part + 4 * j][step]);
        for (int i = 0; i < lines; ++i)
          sums[i][j] = fmaf(a[i].w, b.w,
                            fmaf(a[i].z, b.z, fmaf(a[i].y, b.y, fmaf(a[i].x, b.x, sums[i][j]))));
      }
    }
  }

  __device__ static int column_of(int j, int part) { return part + 4 * j; }
};

/// A warp's tile on tensor cores. The order of k within a chunk is free if both operands agree, so
/// the pieces feed the instruction just as they were loaded.
struct HalfTile {
  using Element = uint16_t;
  float sums[lines][8] = {};

  __device__ void add(const Pieces& pieces, Exchange& /*exchange*/, int /*line*/, int /*part*/) {
    for (int i = 0; i < lines; i += 2) {
      const uint4 &top = pieces.left[i], &bottom = pieces.left[i + 1];
      for (int j = 0; j < lines; ++j) {
        multiply(i, 2 * j, {top.x, bottom.x, top.y, bottom.y},
                 {pieces.right[j].x, pieces.right[j].y});
        multiply(i, 2 * j, {top.z, bottom.z, top.w, bottom.w},
                 {pieces.right[j].z, pieces.right[j].w});
      }
    }
  }

  __device__ static int column_of(int j, int part) { return 8 * (j / 2) + 2 * part + j % 2; }

 private:
  __device__ void multiply(int i, int j, uint4 a, uint2 b) {
    multiply_fragments(a, b, sums[i][j], sums[i][j + 1], sums[i + 1][j], sums[i + 1][j + 1]);
  }
};

/// The first element of tile `index` of this block's matrix.
__device__ Place corner_of(const Arguments& arguments, int32_t index) {
  Place corner;
  corner.outer = divide(blockIdx.z, arguments.result.inner, corner.inner);
  corner.row = tile * divide(index, arguments.column_tiles, corner.column);
  corner.column *= tile;
  return corner;
}

template <class Tile>
__device__ void sum_share(const Arguments& arguments, int32_t index, int share,
                          Exchange& exchange) {
  using Load = Loader<typename Tile::Element>;
  const int line = threadIdx.x % warp_size / 4, part = threadIdx.x % 4;
  const int32_t chunk = 4 * Load::piece,
                stride = chunk * arguments.warps_per_tile * arguments.blocks_per_tile;
  const Load loader(arguments, corner_of(arguments, index), line);
  Tile sums;
  Pieces next;
  loader.load(share * chunk + part * Load::piece, next);
  for (int32_t k = share * chunk; k < arguments.depth; k += stride) {
    const Pieces current = next;
    if (k + stride < arguments.depth) loader.load(k + stride + part * Load::piece, next);
    sums.add(current, exchange, line, part);
  }
  __syncwarp();
  for (int i = 0; i < lines; ++i) {
    for (int j = 0; j < 8; ++j)
      exchange.sums[line + 8 * i][Tile::column_of(j, part)] = sums.sums[i][j];
  }
}

__device__ void add_to(Quad& total, float4 values) {
  total = {total.at[0] + values.x, total.at[1] + values.y, total.at[2] + values.z,
           total.at[3] + values.w};
}

/// Returns whether this block is the last of its tile's, and then has their total.
__device__ bool meet_other_blocks(const Arguments& arguments, Quad& total) {
  const int32_t slot = blockIdx.z * gridDim.x + blockIdx.x;
  float4* const partials = reinterpret_cast<float4*>(arguments.partial_sums) +
                           slot * gridDim.y * block_threads + threadIdx.x;
  partials[blockIdx.y * block_threads] = {total.at[0], total.at[1], total.at[2], total.at[3]};
  __threadfence();
  __syncthreads();
  // The last increment wraps the counter to zero, ready for the next kernel.
  if (__syncthreads_or(threadIdx.x == 0 &&
                       atomicInc(&arguments.counters[slot], gridDim.y - 1) == gridDim.y - 1) == 0)
    return false;
  __threadfence();
  total = {};
#pragma unroll 4
  for (int block = 0; block < gridDim.y; ++block)
    add_to(total, __ldcg(&partials[block * block_threads]));
  return true;
}

template <class Tile>
__device__ void multiply(const Arguments& arguments) {
  __shared__ Exchange exchanges[Arguments::warps];
  const int warp = threadIdx.x / warp_size, sharers = arguments.warps_per_tile,
            tiles = Arguments::warps / sharers;
  const int32_t first = blockIdx.x * tiles;
  if (first + warp / sharers < arguments.tiles) {
    sum_share<Tile>(arguments, first + warp / sharers, blockIdx.y * sharers + warp % sharers,
                    exchanges[warp]);
  }
  __syncthreads();

  const int row = threadIdx.x / (tile / quad), column = threadIdx.x % (tile / quad) * quad;
  for (int local = 0; local < tiles && first + local < arguments.tiles; ++local) {
    Quad total{};
    for (int share = 0; share < sharers; ++share) {
      add_to(total,
             reinterpret_cast<const float4&>(exchanges[local * sharers + share].sums[row][column]));
    }
    if (arguments.blocks_per_tile > 1 && !meet_other_blocks(arguments, total)) return;
    Place place = corner_of(arguments, first + local);
    place.row += row;
    place.column += column;
    if (place.row < arguments.result.rows.value && place.column < arguments.result.columns)
      finish(arguments.result, place, total);
  }
}

}  // namespace

extern "C" {
__global__ __launch_bounds__(block_threads, 2) void tiled_product_f32(
    const __grid_constant__ ProductArguments arguments) {
  multiply<FloatTile>(arguments);
}
__global__ __launch_bounds__(block_threads, 2) void tiled_product_f16(
    const __grid_constant__ ProductArguments arguments) {
  multiply<HalfTile>(arguments);
}
}

}  // namespace pipit::cuda
