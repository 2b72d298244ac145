#include "apps/compiler/plan/schedule.h"

namespace pipit::compiler {
namespace {

/// Every band reads all of a group's weights, so they must stay in L2 beside its strips.
constexpr uint64_t most_weight_bytes = 400 << 10, most_strip_bytes = 512 << 10;
/// A smaller tensor stays in L2 anyway, and is not worth repeating lines for.
constexpr uint64_t least_windowed_bytes = 256 << 10;
/// The share of an image's lines that two threads may both need.
constexpr double most_overlap = 0.08;

bool can_run_by_bands(const Schedule& schedule, const ScheduledStep& step) {
  if (schedule.buffer_of(step.outputs[0]).type != DataType::f32 &&
      !schedule.tensors[step.outputs[0]].grid)
    return false;
  switch (step.op) {
    case Op::convolution:
    case Op::pool: return step.attributes.window.size() == 2;
    case Op::copy:
    case Op::elementwise:
    case Op::look_up:
    case Op::matmul:
    case Op::softmax:
    case Op::normalize:
    case Op::rms_normalize: return true;
    default: return false;
  }
}

uint64_t weight_bytes(const Schedule& schedule, const ScheduledStep& step) {
  if (!has_weights(step.op)) return 0;
  const Shape& shape = schedule.tensors[step.inputs[1]].layout.shape;
  const size_t bytes = element_bytes(schedule.buffer_of(step.inputs[1]).type);
  if (step.op == Op::matmul) return bytes * shape.back() * shape[shape.size() - 2];
  // As Winograd's transform has them.
  const WindowAxis& down = step.attributes.window[0];
  const bool grows = down.size == 3 && down.stride == 1 && step.attributes.groups == 1 && bytes > 1;
  return bytes * element_count(shape) * (grows ? 4 : 1);
}

/// The share of its input's lines that both halves of the step's output read.
double overlap_of(const Schedule& schedule, const ScheduledStep& step) {
  if (!is_windowed(step.op)) return 0;
  const WindowAxis& down = step.attributes.window[0];
  return static_cast<double>(std::max<int64_t>(down.span() - down.stride, 0)) /
         static_cast<double>(schedule.tensors[step.inputs[0]].layout.shape[2]);
}

/// The bytes of the lines of a step's input that two lines of its output read.
uint64_t window_bytes(const Schedule& schedule, const ScheduledStep& step) {
  if (!is_windowed(step.op)) return 0;
  const Shape& shape = schedule.tensors[step.inputs[0]].layout.shape;
  const WindowAxis& down = step.attributes.window[0];
  return element_bytes(schedule.buffer_of(step.inputs[0]).type) * shape[1] * shape[3] *
         (down.span() + down.stride);
}

/// Whether `reader`'s input 0 is all that `writer` makes, and nothing else touches that.
bool hands_over(const Schedule& schedule, const ScheduledStep& writer, const ScheduledStep& reader,
                const std::vector<int>& uses) {
  const int from = writer.outputs[0], to = reader.inputs[0], buffer = schedule.tensors[from].buffer;
  return can_run_by_bands(schedule, writer) && can_run_by_bands(schedule, reader) &&
         schedule.tensors[to].buffer == buffer && uses[buffer] == 2 &&
         schedule.buffers[buffer].role == Role::temporary && schedule.covers_its_buffer(from) &&
         schedule.covers_its_buffer(to);
}

/// Whether a run of lines of the output needs only a run of the input, in the order of memory.
bool keeps_lines(const Schedule& schedule, const ScheduledStep& step) {
  const auto outermost = [&](int tensor) {
    const Layout& layout = schedule.tensors[tensor].layout;
    const Axes order = layout.order();
    const auto found =
        std::ranges::find_if(order, [&](int axis) { return layout.shape[axis] > 1; });
    return found == order.end() ? -1 : *found;
  };
  const int axis = outermost(step.inputs[0]);
  return axis >= 0 && axis == outermost(step.outputs[0]) &&
         (step.op != Op::softmax || axis != step.attributes.axis) &&
         !step.attributes.has_axis(axis);
}

}  // namespace

void form_groups(Schedule& schedule) {
  std::vector<int> uses(schedule.buffers.size());
  for (const ScheduledStep& step : schedule.steps) {
    for (const int tensor : step.tensors()) ++uses[schedule.tensors[tensor].buffer];
  }
  for (int first = 0, end = 1; end < std::ssize(schedule.steps); first = end++) {
    uint64_t weights = weight_bytes(schedule, schedule.steps[first]);
    double overlap = 0;
    uint64_t strips = 0;
    for (; end < std::ssize(schedule.steps) && end - first < max_group_steps; ++end) {
      const ScheduledStep& step = schedule.steps[end];
      if (!hands_over(schedule, schedule.steps[end - 1], step, uses) ||
          !keeps_lines(schedule, step))
        break;
      const double more = overlap_of(schedule, step);
      weights += weight_bytes(schedule, step);
      overlap += more;
      strips += window_bytes(schedule, step);
      if (end - first > 1 && strips > most_strip_bytes) break;
      if (weights > most_weight_bytes || overlap > most_overlap ||
          (more > 0 && schedule.buffer_of(step.inputs[0]).bytes() < least_windowed_bytes))
        break;
    }
    if (end - first > 1) schedule.groups.push_back({first, end - 1});
  }
}

}  // namespace pipit::compiler
