#include "apps/compiler/plan/schedule.h"

namespace pipit::compiler {
namespace {

bool is_bias(const Schedule& schedule, const ScheduledStep& step, int operand) {
  const Tensor tensor = schedule.tensors[operand].layout.as_tensor(DataType::f32);
  const int channels = step.op == Op::matmul ? tensor.rank - 1 : 1;
  return tensor.varies_only_along(channels) && tensor.varies_along(channels);
}

/// The operand that kernels read at an element before they write it, and nowhere else; or -1.
int candidate_of(const Schedule& schedule, const ScheduledStep& step) {
  if (step.op == Op::elementwise || step.op == Op::softmax || step.op == Op::look_up)
    return step.inputs[0];
  // cuDNN and cuBLAS promise nothing about an operand under their output.
  if (schedule.device != Device::cpu) return -1;
  // The other kernels gather their sums in the output.
  if ((step.op != Op::convolution && step.op != Op::matmul) || step.attributes.groups > 1)
    return -1;
  // An int8 product stores nothing until its last stage.
  if (schedule.buffer_of(step.inputs[1]).type == DataType::i8) {
    const auto found = std::ranges::find_if(step.epilogue, [&](const auto& stage) {
      return stage.operand >= 0 && schedule.tensors[stage.operand].grid;
    });
    return found != step.epilogue.end() ? found->operand : -1;
  }
  // Stages after the bias and the residual may run on the stored output.
  for (int index = 0; index < std::min<int>(std::ssize(step.epilogue), 2); ++index) {
    const auto& stage = step.epilogue[index];
    if (stage.function != Function::add) break;
    if (!is_bias(schedule, step, stage.operand)) return stage.operand;
  }
  return -1;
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
  // A group's threads read each other's lines, at any time.
  std::vector<bool> is_grouped(schedule.steps.size());
  for (const auto [first, last] : schedule.groups)
    std::fill(is_grouped.begin() + first, is_grouped.begin() + last + 1, true);
  for (int index = 0; index < std::ssize(schedule.steps); ++index) {
    const ScheduledStep& step = schedule.steps[index];
    const int operand = is_grouped[index] ? -1 : candidate_of(schedule, step);
    if (operand < 0) continue;
    const int old = schedule.tensors[operand].buffer,
              fresh = schedule.tensors[step.outputs[0]].buffer;
    if (lifetimes[old].last != index || !can_overwrite(schedule, step, operand)) continue;
    schedule.buffers[old].role = schedule.buffers[fresh].role;
    lifetimes[old].last = lifetimes[fresh].last;
    schedule.merge_buffers(fresh, old);
  }
}

}  // namespace pipit::compiler
