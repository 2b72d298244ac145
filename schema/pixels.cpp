#include "schema/pixels.h"

namespace pipit {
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

}  // namespace

std::optional<PixelStep> by_pixels(const Step& step) {
  if (step.inputs[0].elements() == 0) return std::nullopt;
  PixelStep result{step};
  const Dims &input = step.inputs[0].shape, &output = step.output().shape;
  const auto take = [&](int slot, int axis) {
    result.window[slot] = step.window[axis];
    (slot == 0 ? result.height : result.width) = input[2 + axis];
    (slot == 0 ? result.output_height : result.output_width) = output[2 + axis];
  };
  const auto is_flat = [&](int axis) { return step.window[axis].is_pointwise(); };
  const int rank = step.window.size();
  if (rank < 3 || is_flat(0)) {
    // The frames of a clip are then a batch of images.
    if (rank > 1) take(0, rank - 2);
    take(1, rank - 1);
  } else if (is_flat(1) && is_flat(2)) {
    // Each frame is a line.
    take(0, 0);
    result.width = result.output_width = input[3] * input[4];
  } else {
    return std::nullopt;
  }
  bool suits = true;
  for_each_tensor(result.step, [&](Tensor& tensor) {
    suits &= flatten(tensor, &tensor == &result.step.inputs[1]);
  });
  return suits ? std::optional(result) : std::nullopt;
}

PixelStep as_convolution(const Step& matmul) {
  const int32_t rows = matmul.output().shape[matmul.output().rank - 2];
  PixelStep result{.step = matmul, .width = rows, .output_width = rows};
  result.step.inputs[1] = transposed(matmul.inputs[1]);
  return result;
}

Tensor transposed(Tensor matrices) {
  std::swap(matrices.shape[matrices.rank - 2], matrices.shape[matrices.rank - 1]);
  std::swap(matrices.strides[matrices.rank - 2], matrices.strides[matrices.rank - 1]);
  return matrices;
}

}  // namespace pipit
