#include "apps/compiler/plan/schedule.h"

namespace pipit::compiler {
namespace {

/// The operands that kernels read at an element before they write it, and nowhere else.
std::vector<int> candidates(const ScheduledStep& step, Device device) {
  if (step.op == Op::elementwise || step.op == Op::softmax) return {step.inputs[0]};
  std::vector<int> residuals;
  // cuDNN and cuBLAS promise nothing about an operand under their output.
  if (device != Device::cpu) return residuals;
  for (const auto& stage : step.epilogue) {
    if (has_weights(step.op) && stage.function == Function::add) residuals.push_back(stage.operand);
  }
  return residuals;
}

bool can_overwrite(const Schedule& schedule, const ScheduledStep& step, int operand) {
  const int output = step.outputs[0];
  const auto shares_buffer = [&](int tensor) {
    return schedule.tensors[tensor].buffer == schedule.tensors[operand].buffer;
  };
  return schedule.buffer_of(operand).role == Role::temporary &&
         schedule.storage_of(schedule.buffer_of(output)) == Storage::arena &&
         schedule.buffer_of(operand).type == schedule.buffer_of(output).type &&
         schedule.covers_its_buffer(operand) && schedule.covers_its_buffer(output) &&
         schedule.tensors[operand].layout.walks_like(schedule.tensors[output].layout) &&
         std::ranges::count_if(step.tensors(), shares_buffer) == 1;
}

}  // namespace

void work_in_place(Schedule& schedule) {
  std::vector<Lifetime> lifetimes = schedule.lifetimes();
  for (int index = 0; index < std::ssize(schedule.steps); ++index) {
    const ScheduledStep& step = schedule.steps[index];
    for (const int operand : candidates(step, schedule.device)) {
      const int old = schedule.tensors[operand].buffer,
                fresh = schedule.tensors[step.outputs[0]].buffer;
      if (lifetimes[old].last != index || !can_overwrite(schedule, step, operand)) continue;
      schedule.buffers[old].role = schedule.buffers[fresh].role;
      lifetimes[old].last = lifetimes[fresh].last;
      schedule.merge_buffers(fresh, old);
      break;
    }
  }
}

}  // namespace pipit::compiler
