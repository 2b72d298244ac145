// Steps and files that are made by hand, as no compiler would make them.
#pragma once

#include "tests/fuzz/model_mutations.h"

namespace pipit::test {

/// Dense and row-major, in the arena.
inline Tensor tensor_at(uint64_t offset, std::initializer_list<int32_t> shape,
                        DataType type = DataType::f32) {
  Tensor tensor{.offset = offset, .type = type, .rank = static_cast<int32_t>(shape.size())};
  std::ranges::copy(shape, tensor.shape.begin());
  return with_dense_strides(tensor, tensor.rank - 1);
}

/// One constant, at every place of the shape.
inline Tensor repeated_constant(std::initializer_list<int32_t> shape) {
  Tensor tensor = tensor_at(0, shape);
  tensor.storage = Storage::constant;
  tensor.strides = {};
  return tensor;
}

inline Step step_of(Op op, std::initializer_list<Tensor> inputs,
                    std::initializer_list<Tensor> outputs,
                    std::initializer_list<WindowAxis> window = {}) {
  Step step;
  step.op = op;
  for (const Tensor& input : inputs) step.inputs.push_back(input);
  for (const Tensor& output : outputs) step.outputs.push_back(output);
  for (const WindowAxis& axis : window) step.window.push_back(axis);
  return step;
}

/// With regions that hold the step's tensors, and no ports.
inline EditableModel model_of(const Step& step, size_t times = 1) {
  EditableModel model;
  model.programs.emplace_back().steps.assign(times, {step});
  fit_regions(model);
  return model;
}

}  // namespace pipit::test
