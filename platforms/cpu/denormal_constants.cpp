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

/// The search through learned values ends at the first dominant one, so it is short for real
/// weights.
bool has_denormal(const Tensor& tensor, bool is_learned) {
  if (tensor.storage != Storage::constant || tensor.elements() == 0 ||
      (tensor.type != DataType::f32 && tensor.type != DataType::f64))
    return is_denormal(tensor.grid.scale);
  bool found = false;
  Dims index{};
  for (int axis = 0; axis >= 0;) {
    const int32_t offset = tensor.offset_of(index);
    if (tensor.type == DataType::f64) {
      found |=
          (reinterpret_cast<const uint64_t*>(tensor.data)[offset] << 1) - 1 < min_normal_f64 - 1;
    } else {
      const float number = reinterpret_cast<const float*>(tensor.data)[offset];
      if (is_learned && magnitude_of(number) >= min_dominant) return false;
      found |= is_denormal(number);
    }
    // On to the next element, passing over the axes that only broadcast.
    for (axis = tensor.rank - 1; axis >= 0; --axis) {
      if (tensor.strides[axis] != 0 && ++index[axis] < tensor.shape[axis]) break;
      index[axis] = 0;
    }
  }
  return found;
}

bool has_denormal(const Step& step, bool excepts_learned) {
  bool found = is_denormal(step.epsilon) || is_denormal(step.gate_limit);
  for (const Activation& activation : step.activations) found |= has_denormal(activation);
  // A constant input of a layer is its weights or its table, and a constant factor is a scale.
  // What is added after either is a bias; any other addend may be an epsilon.
  bool is_layer = step.op > Op::select;
  for (const Tensor& input : step.inputs) found |= has_denormal(input, excepts_learned && is_layer);
  for (const Stage& stage : step.epilogue) {
    const bool scales =
        stage.function == Function::multiply && stage.operand.storage == Storage::constant;
    const bool is_learned = scales || (is_layer && stage.function == Function::add);
    found |= has_denormal(stage) || has_denormal(stage.operand, excepts_learned && is_learned);
    is_layer = scales;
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
