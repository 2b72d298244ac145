#include "schema/simplify.h"

#include <algorithm>
#include <cstdlib>

namespace pipit {
namespace {

bool uses_axis(Op op) {
  return op == Op::softmax || op == Op::log_softmax || op == Op::cumulative_sum;
}

bool uses_axes(Op op) { return op == Op::reduce || op == Op::normalize || op == Op::rms_normalize; }

bool is_pointwise(Op op) {
  return op == Op::copy || op == Op::cast || op == Op::elementwise || op == Op::select;
}

void erase_axis(Step& step, int axis) {
  for_each_tensor(step, [&](Tensor& tensor) {
    for (Dims* dims : {&tensor.shape, &tensor.strides}) {
      std::copy(dims->begin() + axis + 1, dims->end(), dims->begin() + axis);
      dims->back() = 0;
    }
    --tensor.rank;
  });
  const uint32_t below = (1U << axis) - 1;
  step.axes = (step.axes & below) | ((step.axes >> 1) & ~below);
  if (step.axis > axis) --step.axis;
}

void swap_with_next(Step& step, int axis) {
  for_each_tensor(step, [&](Tensor& tensor) {
    std::swap(tensor.shape[axis], tensor.shape[axis + 1]);
    std::swap(tensor.strides[axis], tensor.strides[axis + 1]);
  });
  if (step.has_axis(axis) != step.has_axis(axis + 1)) step.axes ^= 3U << axis;
  if (step.axis == axis || step.axis == axis + 1) step.axis = 2 * axis + 1 - step.axis;
}

bool walks_as_one(const Tensor& tensor, int axis) {
  return tensor.strides[axis] == int64_t{tensor.strides[axis + 1]} * tensor.shape[axis + 1] ||
         tensor.shape[axis] == 1 || tensor.shape[axis + 1] == 1;
}

void merge_with_next(Step& step, int axis) {
  for_each_tensor(step, [&](Tensor& tensor) {
    if (tensor.shape[axis + 1] == 1) tensor.strides[axis + 1] = tensor.strides[axis];
    tensor.shape[axis + 1] *= tensor.shape[axis];
  });
  erase_axis(step, axis);
}

bool can_merge(const Step& step, int axis) {
  bool result = step.has_axis(axis) == step.has_axis(axis + 1);
  for_each_tensor(step, [&](const Tensor& tensor) { result &= walks_as_one(tensor, axis); });
  return result;
}

// Batch axes that share the right operand become more rows of the left one.
Step simplified_matmul(Step step) {
  for (int axis = step.output().rank - 3; axis >= 0; --axis) {
    const bool into_rows = axis == step.output().rank - 3;
    if (step.output().shape[axis] == 1) {
      erase_axis(step, axis);
    } else if (!into_rows) {
      if (can_merge(step, axis)) merge_with_next(step, axis);
    } else if (!step.inputs[1].varies_along(axis)) {
      Step merged = step;
      merged.inputs[1].shape[axis] = 1;
      if (!can_merge(merged, axis)) continue;
      merge_with_next(merged, axis);
      step = merged;
    }
  }
  return step;
}

}  // namespace

Step simplified(const Step& original) {
  if (original.op == Op::matmul) return simplified_matmul(original);
  if (original.op == Op::look_up) {
    Step step = original;
    step.op = Op::copy;
    step.inputs.count = 1;
    step = simplified(step);
    step.op = Op::look_up;
    step.inputs.push_back(original.inputs[1]);
    return step;
  }
  if (!is_pointwise(original.op) && !uses_axis(original.op) && !uses_axes(original.op)) {
    return original;
  }
  Step step = original;
  if (!uses_axes(step.op)) step.axes = 0;
  const Tensor& widest = step.op == Op::reduce ? step.inputs[0] : step.output();
  const auto is_fixed = [&](int axis) { return uses_axis(step.op) && axis == step.axis; };

  for (int axis = widest.rank - 1; axis >= 0; --axis) {
    if (widest.shape[axis] == 1 && !is_fixed(axis)) erase_axis(step, axis);
  }
  // Nothing bounds the stride of an axis of one element.
  const auto length = [&](int axis) { return std::abs(int64_t{widest.strides[axis]}); };
  for (int sorted = 1; sorted < widest.rank; ++sorted) {
    for (int axis = sorted - 1; axis >= 0; --axis) {
      if (length(axis) >= length(axis + 1)) break;
      swap_with_next(step, axis);
    }
  }
  for (int axis = widest.rank - 2; axis >= 0; --axis) {
    if (!is_fixed(axis) && !is_fixed(axis + 1) && can_merge(step, axis))
      merge_with_next(step, axis);
  }
  if (widest.rank == 0) {
    for_each_tensor(step,
                    [](Tensor& tensor) { tensor.rank = tensor.shape[0] = tensor.strides[0] = 1; });
  }
  return step;
}

}  // namespace pipit
