#include "platforms/cpu/denormal_constants.h"

#include <bit>

#include "schema/step_rules.h"

namespace pipit {
namespace {

// Numbers are judged by their bits, since a thread that flushes denormals compares them equal to 0.
// Shifting the sign out leaves bits that are ordered as the magnitudes are.
constexpr uint32_t min_normal = 1U << 24;
/// 2^24 times the smallest normal number.
constexpr uint32_t min_dominant = 25U << 24;
constexpr uint64_t min_normal_f64 = uint64_t{1} << 53;

constexpr double max_tiny_work = 0x1p16;

uint32_t magnitude_of(float number) { return std::bit_cast<uint32_t>(number) << 1; }

bool is_denormal(float number) { return magnitude_of(number) - 1 < min_normal - 1; }

bool has_denormal(const Activation& activation) {
  return is_denormal(activation.alpha) || is_denormal(activation.beta);
}

/// Calls `visit` with the offset of each element, until it returns false. Says whether it never
/// did.
template <class Visit>
bool all_offsets(const Tensor& tensor, const Visit& visit) {
  Dims index{};
  for (int axis = 0; axis >= 0;) {
    if (!visit(tensor.offset_of(index))) return false;
    // On to the next element, passing over the axes that only broadcast.
    for (axis = tensor.rank - 1; axis >= 0; --axis) {
      if (tensor.strides[axis] != 0 && ++index[axis] < tensor.shape[axis]) break;
      index[axis] = 0;
    }
  }
  return true;
}

bool holds(const Tensor& tensor, DataType type) {
  return tensor.storage == Storage::constant && tensor.type == type && tensor.elements() > 0;
}

/// The search ends at the first dominant value, so it is short for real weights.
bool has_dominant(const Tensor& tensor) {
  return holds(tensor, DataType::f32) && !all_offsets(tensor, [&](int32_t offset) {
           return magnitude_of(reinterpret_cast<const float*>(tensor.data)[offset]) < min_dominant;
         });
}

bool has_denormal(const Tensor& tensor) {
  if (holds(tensor, DataType::f64)) {
    return !all_offsets(tensor, [&](int32_t offset) {
      return (reinterpret_cast<const uint64_t*>(tensor.data)[offset] << 1) - 1 >=
             min_normal_f64 - 1;
    });
  }
  if (!holds(tensor, DataType::f32)) return is_denormal(tensor.grid.scale);
  return !all_offsets(tensor, [&](int32_t offset) {
    return !is_denormal(reinterpret_cast<const float*>(tensor.data)[offset]);
  });
}

/// The part of a constant in f32 whose index on `axis` is `index`.
Tensor slice_of(Tensor tensor, int axis, int32_t index) {
  tensor.data += int64_t{index} * tensor.strides[axis] * int64_t{sizeof(float)};
  tensor.shape[axis] = 1;
  return tensor;
}

/// Whether `stage` is the bias of a convolution, with denormals only in channels whose filters have
/// no dominant value.
bool is_denormal_only_where_dead(const Step& step, const Stage& stage) {
  const Tensor &filters = step.inputs[1], &bias = stage.operand;
  if (step.op != Op::convolution || &stage != step.epilogue.begin() ||
      stage.function != Function::add || !holds(filters, DataType::f32) || !has_dominant(bias))
    return false;
  for (int32_t channel = 0; channel < filters.shape[0]; ++channel) {
    if (has_denormal(slice_of(bias, 1, channel)) && has_dominant(slice_of(filters, 0, channel)))
      return false;
  }
  return true;
}

bool has_denormal(const Step& step, bool excepts_dead_channels) {
  bool found = is_denormal(step.epsilon) || is_denormal(step.gate_limit);
  for (const Activation& activation : step.activations) found |= has_denormal(activation);
  for (const Tensor& input : step.inputs) {
    if (!(excepts_dead_channels && has_weights(step.op) && has_dominant(input)))
      found |= has_denormal(input);
  }
  for (const Stage& stage : step.epilogue) {
    found |= has_denormal(stage);
    if (has_denormal(stage.operand))
      found |= !(excepts_dead_channels && is_denormal_only_where_dead(step, stage));
  }
  return found;
}

}  // namespace

bool needs_denormals(const pipit_model& model, Device device) {
  const Regions regions = constant_regions(model);
  for (const fb::Program* program : *description_of(model).programs()) {
    if (program->device() != device) continue;
    double work = 0;
    for (const fb::Step* entry : *program->steps()) {
      const Step step = decode_step(*program, *entry, regions);
      work += work_of(step);
      if (has_denormal(step, work > max_tiny_work)) return true;
    }
  }
  return false;
}

}  // namespace pipit
