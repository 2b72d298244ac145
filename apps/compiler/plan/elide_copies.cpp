#include <ranges>

#include "apps/compiler/plan/schedule.h"

namespace pipit::compiler {
namespace {

/// A copy that changes the innermost axis is a reorder, which its producer would do badly.
bool keeps_innermost_axis(const Layout& from, const Layout& to) {
  for (int axis = 0; axis < from.rank(); ++axis) {
    if (from.shape[axis] > 1 && from.strides[axis] == 1) return to.strides[axis] == 1;
  }
  return true;
}

/// Moves the buffer that a copy reads to where the copy would put it. Every element of a buffer is
/// written once, so the readers of both see the same values as before.
bool move_source(Schedule& schedule, const ScheduledStep& copy, const std::vector<bool>& is_image) {
  const PlacedTensor from = schedule.tensors[copy.inputs[0]],
                     to = schedule.tensors[copy.outputs[0]];
  const Buffer& source = schedule.buffers[from.buffer];
  // State is still being read when its successor is computed.
  if (source.role != Role::temporary || schedule.buffers[to.buffer].role == Role::state ||
      !schedule.covers_its_buffer(copy.inputs[0]) ||
      !keeps_innermost_axis(from.layout, to.layout)) {
    return false;
  }
  std::vector<Layout> moved;
  for (const int tensor : source.tensors) {
    const auto layout = schedule.tensors[tensor].layout.moved(from.layout, to.layout);
    if (!layout || (is_image[tensor] && !is_pixel_major(*layout))) return false;
    moved.push_back(*layout);
  }
  for (size_t i = 0; i < moved.size(); ++i) schedule.tensors[source.tensors[i]].layout = moved[i];
  schedule.merge_buffers(from.buffer, to.buffer);
  return true;
}

}  // namespace

void elide_copies(Schedule& schedule) {
  std::vector<bool> is_image(schedule.tensors.size());
  for (const ScheduledStep& step : schedule.steps) {
    if (is_windowed(step.op)) is_image[step.inputs[0]] = is_image[step.outputs[0]] = true;
  }
  // Backwards, so that a buffer has reached its last home before others move into it.
  for (ScheduledStep& step : std::views::reverse(schedule.steps)) {
    if (step.op == Op::copy && move_source(schedule, step, is_image)) step.outputs.clear();
  }
  std::erase_if(schedule.steps, [](const ScheduledStep& step) { return step.outputs.empty(); });
}

}  // namespace pipit::compiler
