#include "kernels/simd/kernel_of.h"

#include "schema/file_header.h"

namespace pipit::simd {

bool has_rows(const Tensor& tensor) {
  return tensor.shape[tensor.rank - 1] == 1 || tensor.strides[tensor.rank - 1] == 1;
}

bool has_planes(const Step& step) {
  bool suits = has_rows(step.output());
  for_each_tensor(step, [&](const Tensor& tensor) {
    suits &= tensor.type == DataType::f32 && tensor.elements() > 0;
  });
  for (const Stage& stage : step.epilogue) {
    suits &= !takes_operand(stage.function) || has_rows(stage.operand) ||
             !stage.operand.varies_along(stage.operand.rank - 1);
  }
  return suits;
}

bool is_awkward(const Step& step) {
  const auto has_gaps = [](const Tensor& image) { return image.strides[0] > image.shape[1]; };
  const Epilogue epilogue = epilogue_of(step);
  return has_gaps(step.inputs[0]) || has_gaps(step.output()) ||
         epilogue.residual.row_stride > step.output().shape[1] || !epilogue.rest.empty();
}

Plane plane_of(const Tensor& tensor, const Dims& index) {
  const int last = tensor.rank - 1;
  return {tensor.data != nullptr ? floats_of(tensor) + tensor.offset_of(index) : nullptr,
          last > 0 && tensor.shape[last - 1] > 1 ? tensor.strides[last - 1] : 0,
          tensor.shape[last] > 1 && tensor.strides[last] == 0};
}

Epilogue epilogue_of(const Step& step, const Dims& index) {
  Epilogue epilogue{plane_of(step.output(), index)};
  // Not told from the pointers, which are null while a step is only being measured.
  bool has_bias = false, has_residual = false;
  for (const Stage& stage : step.epilogue) {
    const Plane operand = takes_operand(stage.function) ? plane_of(stage.operand, index) : Plane{};
    const bool is_open = epilogue.rest.empty() && !epilogue.clamps();
    const bool adds = is_open && stage.function == Function::add &&
                      !operand.is_uniform_along_rows && !has_residual;
    if (adds && operand.row_stride == 0 && !has_bias) {
      has_bias = true;
      epilogue.bias = operand.data;
    } else if (adds) {
      has_residual = true;
      epilogue.residual = operand;
    } else if (is_open && stage.function == Function::relu) {
      epilogue.low = 0;
    } else if (is_open && stage.function == Function::clip) {
      epilogue.low = stage.alpha;
      epilogue.high = stage.beta;
    } else {
      epilogue.rest.push_back({stage, stage.swapped, operand});
    }
  }
  return epilogue;
}

void pack_panel(const Tensor& right, const Dims& matrix, int64_t index, int width, float* to) {
  const ptrdiff_t column_stride = right.strides[right.rank - 2],
                  depth_stride = right.strides[right.rank - 1];
  const int64_t first = index * width,
                used = std::min<int64_t>(width, right.shape[right.rank - 2] - first);
  const float* const from = floats_of(right) + right.offset_of(matrix) + first * column_stride;
  for (int64_t k = 0; k < right.shape[right.rank - 1]; ++k, to += width) {
    for (int64_t column = 0; column < used; ++column)
      to[column] = from[k * depth_stride + column * column_stride];
    std::fill(to + used, to + width, 0.0F);
  }
}

uint64_t format_of(const Tensor& weights, int32_t variant) {
  const std::array facts{weights.shape, weights.strides, Dims{variant}};
  return hash_bytes(std::as_bytes(std::span(facts)));
}

}  // namespace pipit::simd
