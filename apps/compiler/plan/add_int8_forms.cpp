#include <numeric>

#include "apps/compiler/plan/schedule.h"
#include "apps/compiler/quantize/weights.h"

namespace pipit::compiler {
namespace {

/// Tensor cores take 16 bytes of channels at a time.
constexpr int64_t channel_multiple = 16;
/// A shallower sum saves less in int8 than staging its input and widening its result cost.
constexpr int64_t least_depth = 512;

bool suits_int8(const Schedule& schedule, const ScheduledStep& step) {
  if (step.op != Op::convolution || !step.input_grid || step.attributes.groups != 1 ||
      step.attributes.window.size() != 2 || step.epilogue.size() > Int8Form::most_stages)
    return false;
  const Buffer& buffer = schedule.buffer_of(step.inputs[1]);
  const Layout& weights = schedule.tensors[step.inputs[1]].layout;
  const int64_t depth = element_count(weights.shape) / std::max<int64_t>(weights.shape[0], 1);
  return buffer.role == Role::constant && buffer.type == DataType::f32 &&
         schedule.covers_its_buffer(step.inputs[1]) && weights.strides[0] == depth &&
         weights.shape[0] % channel_multiple == 0 && weights.shape[1] % channel_multiple == 0 &&
         depth >= least_depth && depth <= most_exact_depth;
}

void add_int8_form(Schedule& schedule, ScheduledStep& step) {
  const Layout layout = schedule.tensors[step.inputs[1]].layout;
  const int64_t outputs = layout.shape[0], depth = layout.strides[0];
  auto weights = integers_of(schedule.buffer_of(step.inputs[1]).contents, outputs);
  if (!weights) return;
  // cuDNN's bytes are signed and have no zero point.
  const int32_t shift = 128 - step.input_grid.zero_point;
  const auto* row = reinterpret_cast<const int8_t*>(weights->integers.bytes().data());
  std::vector<float> offsets;
  for (float& scale : weights->scales) {
    offsets.push_back(static_cast<float>(shift * std::accumulate(row, row + depth, 0)));
    scale *= step.input_grid.scale;
    row += depth;
  }
  const auto add_input = [&](const Constant& values, const Layout& view) {
    const int whole = schedule.add_constant(values);
    step.inputs.push_back(schedule.add_tensor(schedule.tensors[whole].buffer, view));
  };
  const Layout by_channel{schedule.tensors[step.outputs[0]].layout.shape, {0, 1, 0, 0}};
  add_input(weights->integers, layout);
  add_input(Constant::of(offsets, {outputs}), by_channel);
  add_input(Constant::of(weights->scales, {outputs}), by_channel);
}

}  // namespace

void add_int8_forms(Schedule& schedule) {
  for (ScheduledStep& step : schedule.steps) {
    if (suits_int8(schedule, step)) add_int8_form(schedule, step);
  }
}

}  // namespace pipit::compiler
