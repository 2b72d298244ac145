// Tiled kernels in which a thread owns its outputs: element-wise steps, windows and rows.
#pragma once

#include "kernels/cuda/device/quads.cuh"

namespace pipit::cuda {
namespace {

/// False for a thread past the end.
__device__ bool find_place(const MapArguments& map, Place& place) {
  const uint32_t position = blockIdx.x * blockDim.x + threadIdx.x;
  int32_t quad_in_row = 0;
  const uint32_t line = divide(position, map.quads_per_row, quad_in_row);
  place = place_of(map.result, line, quad_in_row * quad);
  return position < map.quads;
}

/// `Size` is the window's size on both axes, or 0 for any: a fixed one has all its loads in flight.
template <int Size>
__device__ void slide(const WindowArguments& arguments) {
  const auto& [map, geometry, weights, reduction, count_padding] = arguments;
  Place place;
  if (!find_place(map, place)) return;
  const Corner corner(geometry, place.row);
  const int height = Size > 0 ? Size : geometry.window[0].size,
            width = Size > 0 ? Size : geometry.window[1].size;
  const float identity = scalar::identity_of<float>(reduction);
  Quad total{identity, identity, identity, identity};
  int taps = 0;
#pragma unroll(Size == 3 ? 3 : 1)
  for (int y = 0; y < height; ++y) {
#pragma unroll(Size > 0 ? Size : 1)
    for (int x = 0; x < width; ++x) {
      const int32_t row = corner.row_under(geometry, y, x);
      const Quad values =
          load_quad(map.input, {0, 0, max(row, 0), place.column}, map.result.columns);
      Quad factors{1, 1, 1, 1};
      if (weights.data != nullptr)
        factors = load_quad(weights, {0, 0, y * width + x, place.column}, map.result.columns);
      if (row < 0) continue;
      ++taps;
      for (int i = 0; i < quad; ++i) {
        total.at[i] = reduction == Reduction::maximum
                          ? scalar::maximum(total.at[i], values.at[i])
                          : fmaf(values.at[i], factors.at[i], total.at[i]);
      }
    }
  }
  if (reduction == Reduction::mean) {
    for (float& sum : total.at) sum /= count_padding ? height * width : taps;
  }
  finish(map.result, place, total);
}

/// A warp's row, in its registers.
template <int Quads>
class Row {
 public:
  __device__ Row(const RowArguments& arguments, uint32_t line)
      : result_(arguments.result), first_(place_of(result_, line, threadIdx.x % warp_size * quad)) {
    for_each_quad([&](const Place& place, Quad& values) {
      values = load_quad(arguments.input, place, result_.columns);
    });
  }

  /// Replaces each element x by `change(x)`, and folds `term(x)` of the new ones over the row.
  template <Reduction How, class Change, class Term>
  __device__ float pass(Change change, Term term) {
    float total = scalar::identity_of<float>(How);
    for_each_quad([&](const Place& place, Quad& values) {
      for (int i = 0; i < quad; ++i) {
        values.at[i] = change(values.at[i]);
        if (place.column + i < result_.columns)
          total = scalar::fold(How, total, term(values.at[i]));
      }
    });
    for (int distance = warp_size / 2; distance > 0; distance /= 2)
      total = scalar::fold(How, total, __shfl_xor_sync(~0U, total, distance));
    return total;
  }

  __device__ void store(float scale) {
    for_each_quad([&](const Place& place, Quad& values) {
      for (float& value : values.at) value *= scale;
      finish(result_, place, values);
    });
  }

 private:
  template <class Visit>
  __device__ void for_each_quad(Visit visit) {
#pragma unroll
    for (int index = 0; index < Quads; ++index) {
      Place place = first_;
      place.column += index * quad * warp_size;
      if (place.column < result_.columns) visit(place, quads_[index]);
    }
  }

  const Result& result_;
  Place first_;
  Quad quads_[Quads];
};

template <int Quads>
__device__ void scale_row(const RowArguments& arguments) {
  const uint32_t line = blockIdx.x * (blockDim.x / warp_size) + threadIdx.x / warp_size;
  if (line >= arguments.rows) return;
  Row<Quads> row(arguments, line);
  const auto same = [](float x) { return x; };
  if (arguments.op == Op::softmax) {
    const float peak = row.template pass<Reduction::maximum>(same, same);
    row.store(1 / row.template pass<Reduction::sum>([&](float x) { return expf(x - peak); }, same));
    return;
  }
  const float count = arguments.result.columns;
  const float mean =
      arguments.op == Op::normalize ? row.template pass<Reduction::sum>(same, same) / count : 0;
  const float squares = row.template pass<Reduction::sum>([&](float x) { return x - mean; },
                                                          [](float x) { return x * x; });
  row.store(1 / sqrtf(squares / count + arguments.epsilon));
}

}  // namespace

extern "C" {

__global__ void tiled_map(const __grid_constant__ MapArguments map) {
  Place place;
  if (find_place(map, place))
    finish(map.result, place, load_quad(map.input, place, map.result.columns));
}

__global__ void tiled_window(const __grid_constant__ WindowArguments arguments) {
  slide<0>(arguments);
}
__global__ void tiled_window_3(const __grid_constant__ WindowArguments arguments) {
  slide<3>(arguments);
}
__global__ void tiled_window_5(const __grid_constant__ WindowArguments arguments) {
  slide<5>(arguments);
}

/// A window of one tap pads. The one stage has the grid, and the output gets signed bytes.
__global__ void tiled_signed_bytes(const __grid_constant__ WindowArguments arguments) {
  const MapArguments& map = arguments.map;
  Place place;
  if (!find_place(map, place)) return;
  const int32_t row = Corner(arguments.geometry, place.row).row_under(arguments.geometry, 0, 0);
  const Quad values =
      row < 0 ? Quad{} : load_quad(map.input, {0, 0, row, place.column}, map.result.columns);
  const Activation& grid = map.result.epilogue[0];
  uint32_t bytes = 0;
  for (int i = 0; i < quad; ++i)
    bytes |= static_cast<uint32_t>(scalar::steps_on(grid.alpha, grid.beta, values.at[i])) << 8 * i;
  static_cast<uint32_t*>(map.result.output.data)[offset_of(map.result.output, place) / quad] =
      bytes ^ 0x80808080U;
}

__global__ void tiled_short_rows(const __grid_constant__ RowArguments arguments) {
  scale_row<2>(arguments);
}
__global__ void tiled_rows(const __grid_constant__ RowArguments arguments) {
  scale_row<RowArguments::most_columns / quad / warp_size>(arguments);
}
}

}  // namespace pipit::cuda
