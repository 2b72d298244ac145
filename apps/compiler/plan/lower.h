// The order of the passes over a schedule.
#pragma once

#include "apps/compiler/options.h"
#include "apps/compiler/plan/schedule.h"

namespace pipit::compiler {

/// For the CPU, from an optimised graph with values on grids.
inline Schedule laid_out_in_bytes(const Graph& graph) {
  Schedule schedule = assign_layouts(graph);
  use_int8(schedule);
  elide_copies(schedule);
  return schedule;
}

inline Schedule planned_for(Device device, Precision precision, Schedule schedule) {
  schedule.device = device;
  if (device == Device::cuda) {
    add_int8_forms(schedule);
    use_half_precision(schedule, precision == Precision::f16 || precision == Precision::int8);
  } else {
    for (ScheduledStep& step : schedule.steps)
      step.attributes.may_use_bf16 = precision == Precision::bf16 && has_weights(step.op);
    form_groups(schedule);
  }
  work_in_place(schedule);
  plan_arena(schedule);
  return schedule;
}

}  // namespace pipit::compiler
