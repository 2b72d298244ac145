#include "kernels/onednn/bound_primitive.h"

#include "kernels/host/rows.h"
#include "kernels/scalar/pointwise.h"
#include "schema/simplify.h"

namespace pipit::onednn {
namespace {

Step transfer(const Tensor& from, const Tensor& to, std::span<const Stage> stages = {}) {
  Step step;
  step.op = stages.empty() ? Op::copy : Op::elementwise;
  step.inputs.push_back(from);
  step.outputs.push_back(to);
  for (const Stage& stage : stages) step.epilogue.push_back(stage);
  return simplified(step);
}

void run_transfer(const Step& step, DeviceContext& context) {
  const host::RowFunction row =
      step.op == Op::copy ? host::copy_row<float> : host::run_row<scalar::Elementwise, float>;
  host::run_rows(step, step.output().shape, row, nullptr, context);
}

}  // namespace

size_t BoundPrimitive::bytes_for(const Plan& plan) {
  return sizeof(BoundPrimitive) +
         sizeof(Transfer) * (plan.stagings.size() + (plan.has_tail() ? 1 : 0));
}

void BoundPrimitive::bind_transfers(const Plan& plan) {
  auto* const first = reinterpret_cast<Transfer*>(this + 1);
  Transfer* next = first;
  for (const auto& [source, target] : plan.stagings) {
    new (next++) Transfer{transfer(source, target.tensor), std::nullopt, target.scratch_offset};
  }
  if (plan.has_tail()) {
    const auto stages = std::span(plan.step.epilogue).subspan(plan.taken_stages);
    new (next++) Transfer{transfer(plan.result.tensor, plan.step.output(), stages),
                          plan.result.scratch_offset, std::nullopt};
  }
  transfers_ = {first, next};
  transfers_before_ = plan.stagings.size();
}

pipit_status BoundPrimitive::bind(Plan& plan, const KernelMemory& memory, OnednnContext& context,
                                  pipit_error* error) {
  description_ = std::move(plan.description);
  PIPIT_TRY(check(dnnl_primitive_create(Out(primitive_), description_.get()), error));
  for (const Plan::Argument& argument : plan.arguments) {
    // dnnl_memory_create would take a layout that could not be made for an empty one.
    if (!argument.layout) return check(dnnl_out_of_memory, error);
    const bool is_packed = argument.slot == DNNL_ARG_WEIGHTS && plan.weights;
    Slot& slot = slots_[slots_.count++];
    slot.scratch_offset = argument.operand.scratch_offset;
    void* data = is_packed ? memory.packed : argument.operand.tensor.data;
    if (argument.slot == Plan::zero_point_slot)
      data = &(zero_point_ = plan.step.inputs[0].grid.zero_point);
    PIPIT_TRY(check(dnnl_memory_create(Out(slot.memory), argument.layout.get(), context.engine(),
                                       slot.scratch_offset ? nullptr : data),
                    error));
    arguments_.push_back({argument.slot, slot.memory.get()});
    if (is_packed) packed_weights_ = slot.memory.get();
  }
  bind_transfers(plan);
  return plan.weights && !memory.is_packed ? bind_weights(plan, context, error) : PIPIT_OK;
}

pipit_status BoundPrimitive::bind_weights(const Plan& plan, OnednnContext& context,
                                          pipit_error* error) {
  const auto* layout =
      dnnl_primitive_desc_query_md(plan.weights_reorder.get(), dnnl_query_src_md, 0);
  PIPIT_TRY(check(
      dnnl_memory_create(Out(plain_weights_), layout, context.engine(), plan.step.inputs[1].data),
      error));
  PIPIT_TRY(check(dnnl_primitive_create(Out(weights_reorder_), plan.weights_reorder.get()), error));
  if (!plan.packs_once()) return PIPIT_OK;
  PIPIT_TRY(check(reorder_weights(context), error));
  weights_reorder_.reset();
  plain_weights_.reset();
  return PIPIT_OK;
}

dnnl_status_t BoundPrimitive::reorder_weights(OnednnContext& context) const {
  const std::array<dnnl_exec_arg_t, 2> ends{
      {{DNNL_ARG_FROM, plain_weights_.get()}, {DNNL_ARG_TO, packed_weights_}}};
  return dnnl_primitive_execute(weights_reorder_.get(), context.stream(), ends.size(), ends.data());
}

// Scratch is placed after every step has been prepared, so its address arrives with the first run.
dnnl_status_t BoundPrimitive::move_to(std::byte* scratch) {
  for (const Slot& slot : slots_) {
    if (!slot.scratch_offset) continue;
    const dnnl_status_t status =
        dnnl_memory_set_data_handle(slot.memory.get(), scratch + *slot.scratch_offset);
    if (status != dnnl_success) return status;
  }
  for (auto& [step, input_offset, output_offset] : transfers_) {
    if (input_offset) step.inputs[0].data = scratch + *input_offset;
    if (output_offset) step.outputs[0].data = scratch + *output_offset;
  }
  scratch_ = scratch;
  return dnnl_success;
}

pipit_status BoundPrimitive::run(std::byte* scratch, OnednnContext& context, pipit_error* error) {
  if (scratch != scratch_) PIPIT_TRY(check(move_to(scratch), error));
  for (const Transfer& before : transfers_.first(transfers_before_))
    run_transfer(before.step, context);
  if (weights_reorder_) PIPIT_TRY(check(reorder_weights(context), error));
  PIPIT_TRY(check(dnnl_primitive_execute(primitive_.get(), context.stream(), arguments_.size(),
                                         arguments_.begin()),
                  error));
  for (const Transfer& after : transfers_.subspan(transfers_before_))
    run_transfer(after.step, context);
  return PIPIT_OK;
}

}  // namespace pipit::onednn
