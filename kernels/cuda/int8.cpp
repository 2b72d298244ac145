#include "kernels/cuda/int8.h"

#include "kernels/cuda/tail.h"

namespace pipit::cuda {
namespace {

bool has_sound_form(const Step& step) {
  if (!has_int8_form(step)) return false;
  const Tensor& weights = step.inputs[Int8Form::weights];
  const auto is_operand = [&](const Tensor& tensor) {
    return tensor.type == DataType::f32 && tensor.has_shape_of(step.output());
  };
  return step.window.size() == 2 && step.groups == 1 &&
         step.epilogue.size() <= Int8Form::most_stages && weights.type == DataType::i8 &&
         weights.has_shape_of(step.inputs[1]) && weights.shape[1] % quad == 0 &&
         is_operand(step.inputs[Int8Form::offsets]) && is_operand(step.inputs[Int8Form::scales]);
}

}  // namespace

ByteStaging::ByteStaging(const Step& step, const Gpu& gpu) {
  if (!has_sound_form(step)) return;
  Step padding{.op = Op::pool};
  Tensor padded = step.inputs[0];
  for (int axis = 2; const WindowAxis& window : step.window) {
    padding.window.push_back({.pad_begin = window.pad_begin, .pad_end = window.pad_end});
    padded.shape[axis++] += window.pad_begin + window.pad_end;
  }
  const Dims& shape = padded.shape;
  if (static_cast<double>(shape[0]) * shape[1] * shape[2] * shape[3] > max_elements) return;
  padding.inputs.push_back(step.inputs[0]);
  padding.outputs.push_back(dense_like(padded, DataType::f32, 1));
  padding.epilogue.push_back({rounding_to(step.int8_grid)});
  kernel_ = plan_window(padding, gpu);
  if (*this) kernel_.name = "tiled_signed_bytes";
  bytes_ = dense_like(padded, DataType::i8, 1);
}

Step ByteStaging::convolution(const Step& step) const {
  Step result = without_int8_form(step);
  result.inputs[0] = bytes_;
  result.inputs[1] = step.inputs[Int8Form::weights];
  for (WindowAxis& window : result.window) window.pad_begin = window.pad_end = 0;
  result.epilogue = {};
  result.epilogue.push_back({{Function::add}, false, step.inputs[Int8Form::offsets]});
  result.epilogue.push_back({{Function::multiply}, false, step.inputs[Int8Form::scales]});
  for (const Stage& stage : step.epilogue) result.epilogue.push_back(stage);
  return result;
}

pipit_status ByteStaging::run(std::byte* scratch, CudaContext& context, pipit_error* error) {
  if (!*this) return PIPIT_OK;
  std::get_if<WindowArguments>(&kernel_.arguments)->map.result.output.data = scratch;
  PIPIT_TRY(kernel_.load(context, error));
  return kernel_.run(nullptr, context, error);
}

}  // namespace pipit::cuda
