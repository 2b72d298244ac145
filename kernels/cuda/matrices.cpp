#include "kernels/cuda/matrices.h"

#include <bit>

#include "kernels/cuda/own_kernel.h"

namespace pipit::cuda {
namespace {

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

Geometry geometry_of(const PixelStep& pixels) {
  return {pixels.window, pixels.height, pixels.width, divisor_of(pixels.output_height),
          divisor_of(pixels.output_width)};
}

}  // namespace pipit::cuda
