#include "kernels/cuda/matrices.h"

#include <bit>

#include "kernels/cuda/own_kernel.h"

namespace pipit::cuda {
namespace {

/// Merges `axes`, given from the innermost out, into one extent and stride. False if they are not
/// evenly spaced.
bool merge(const Tensor& tensor, const InlineList<int, max_rank>& axes, int32_t& extent,
           int32_t& stride) {
  extent = 1;
  stride = 0;
  for (const int axis : axes) {
    if (tensor.shape[axis] == 1) continue;
    if (extent == 1) stride = tensor.strides[axis];
    if (tensor.strides[axis] != int64_t{stride} * extent) return false;
    extent *= tensor.shape[axis];
  }
  return true;
}

/// An image's columns are its channels, and its rows the rest. Weights keep axis 0 for their rows.
bool flatten(Tensor& tensor, bool is_weights) {
  InlineList<int, max_rank> rows, columns;
  columns.push_back(1);
  for (int axis = tensor.rank - 1; axis >= 2; --axis) (is_weights ? columns : rows).push_back(axis);
  rows.push_back(0);
  const Tensor original = tensor;
  tensor.rank = 2;
  tensor.shape = tensor.strides = {};
  return merge(original, rows, tensor.shape[0], tensor.strides[0]) &&
         merge(original, columns, tensor.shape[1], tensor.strides[1]);
}

int32_t extent_from_end(const Tensor& tensor, int place) {
  return place <= tensor.rank ? tensor.shape[tensor.rank - place] : 1;
}

}  // namespace

Divisor divisor_of(int64_t value) {
  const auto divisor = static_cast<uint64_t>(value);
  const auto shift = static_cast<uint32_t>(std::bit_width(divisor - 1));
  return {static_cast<uint32_t>(divisor),
          static_cast<uint32_t>((((uint64_t{1} << shift) - divisor) << 32) / divisor + 1), shift};
}

Matrix matrix_of(const Tensor& tensor, int run) {
  Matrix matrix{.data = tensor.data, .is_half = tensor.type == DataType::f16};
  for (int axis = 0; axis < tensor.rank; ++axis) {
    matrix.strides[4 - tensor.rank + axis] = tensor.shape[axis] > 1 ? tensor.strides[axis] : 0;
  }
  const auto is_aligned = [&](int64_t count) { return count % run == 0; };
  matrix.has_quads = matrix.strides[3] == 1 && is_aligned(extent_from_end(tensor, 1)) &&
                     is_aligned(static_cast<int64_t>(tensor.offset / element_bytes(tensor.type))) &&
                     std::all_of(matrix.strides.begin(), matrix.strides.end() - 1, is_aligned);
  return matrix;
}

std::optional<Result> result_of(const Step& step) {
  bool suits = true;
  for_each_tensor(step, [&](const Tensor& tensor) {
    suits &= is_real(tensor.type) && tensor.rank <= 4 && tensor.elements() > 0;
  });
  if (!suits) return std::nullopt;
  const Tensor& output = step.output();
  Result result{matrix_of(output), divisor_of(extent_from_end(output, 3)),
                divisor_of(extent_from_end(output, 2)), extent_from_end(output, 1)};
  for (const Stage& stage : step.epilogue)
    result.epilogue.push_back({stage, stage.swapped, matrix_of(stage.operand)});
  return result;
}

std::optional<PixelStep> by_pixels(const Step& step) {
  const int rank = step.window.size();
  if (rank > 2 || step.inputs[0].elements() == 0) return std::nullopt;
  const auto height = [&](const Tensor& image) { return rank == 2 ? image.shape[2] : 1; };
  PixelStep result{step,
                   {.window = {rank == 2 ? step.window[0] : WindowAxis{}, step.window[rank - 1]},
                    .height = height(step.inputs[0]),
                    .width = step.inputs[0].shape[rank + 1],
                    .output_height = divisor_of(height(step.output())),
                    .output_width = divisor_of(step.output().shape[rank + 1])}};
  bool suits = true;
  for_each_tensor(result.step, [&](Tensor& tensor) {
    suits &= flatten(tensor, &tensor == &result.step.inputs[1]);
  });
  return suits ? std::optional(result) : std::nullopt;
}

}  // namespace pipit::cuda
