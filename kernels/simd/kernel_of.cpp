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

Plane plane_of(const Tensor& tensor, const Dims& index) {
  const int last = tensor.rank - 1;
  return {floats_of(tensor) + tensor.offset_of(index),
          last > 0 && tensor.shape[last - 1] > 1 ? tensor.strides[last - 1] : 0,
          tensor.shape[last] > 1 && tensor.strides[last] == 0};
}

Epilogue epilogue_of(const Step& step, const Dims& index) {
  Epilogue epilogue{plane_of(step.output(), index)};
  for (const Stage& stage : step.epilogue) {
    const Plane operand = takes_operand(stage.function) ? plane_of(stage.operand, index) : Plane{};
    const bool is_open = epilogue.rest.empty() && !epilogue.clamps();
    const bool adds = is_open && stage.function == Function::add &&
                      !operand.is_uniform_along_rows && epilogue.residual.data == nullptr;
    if (adds && operand.row_stride == 0 && epilogue.bias == nullptr) {
      epilogue.bias = operand.data;
    } else if (adds) {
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

uint64_t format_of(const Tensor& weights, int32_t variant) {
  const std::array facts{weights.shape, weights.strides, Dims{variant}};
  return hash_bytes(std::as_bytes(std::span(facts)));
}

}  // namespace pipit::simd
