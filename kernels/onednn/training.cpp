// The gradients that no other op gives. Each is two primitives, which meet in scratch.
#include "pipit/training.h"

#include "kernels/onednn/bound_primitive.h"
#include "kernels/onednn/windows.h"

namespace pipit::onednn {
namespace {

const_dnnl_memory_desc_t layout_for(const Plan& plan, dnnl_query_t query) {
  return dnnl_primitive_desc_query_md(plan.description.get(), query, 0);
}

/// The gradient in the primitive's own format, and a reorder to that of the weights.
bool describe_weights_gradient(Plan& first, Plan& second) {
  const Step& step = first.step;
  const WindowDims window(step.window);
  if (!window.suits_convolution()) return false;
  const Tensor weights = split_into_groups(step.output(), step.groups);
  const Layout any = any_layout_of(weights);
  const auto* input = first.read(DNNL_ARG_SRC, step.inputs[0], Order::channels_last);
  const auto* gradient = first.read(DNNL_ARG_DIFF_DST, step.inputs[1], Order::channels_last);
  PrimitiveDescription forward;
  dnnl_convolution_forward_primitive_desc_create(
      Out(forward), first.engine, dnnl_forward_training, dnnl_convolution_direct, input, any.get(),
      nullptr, gradient, window.stride.data(), window.gaps.data(), window.pad_begin.data(),
      window.pad_end.data(), nullptr);
  if (!forward || !first.make_attribute()) return false;
  dnnl_convolution_backward_weights_primitive_desc_create(
      Out(first.description), first.engine, dnnl_convolution_direct, input, any.get(), nullptr,
      gradient, window.stride.data(), window.gaps.data(), window.pad_begin.data(),
      window.pad_end.data(), forward.get(), first.attribute.get());
  if (!first.complete()) return false;

  const auto* own = layout_for(first, dnnl_query_diff_weights_md);
  second.hand_over(DNNL_ARG_FROM, own, first.hand_over(DNNL_ARG_DIFF_WEIGHTS, own));
  second.scratch_bytes = first.scratch_bytes;
  const auto* plain = second.pass(DNNL_ARG_TO, weights);
  dnnl_reorder_primitive_desc_create(Out(second.description), own, second.engine, plain,
                                     second.engine, asking_for_scratchpad().get());
  return second.complete(true);
}

/// The pool again, for the places of its maxima, and then its gradient.
bool describe_pool_gradient(Plan& first, Plan& second) {
  const Step& step = first.step;
  const WindowDims window(step.window);
  if (!window.suits_pool()) return false;
  const auto* input = first.read(DNNL_ARG_SRC, step.inputs[0], Order::channels_last);
  const Layout pooled = layout_of(with_dense_strides(step.inputs[1], 1));
  if (!pooled || !first.make_attribute()) return false;
  first.hand_over(DNNL_ARG_DST, pooled.get());
  dnnl_pooling_forward_primitive_desc_create(
      Out(first.description), first.engine, dnnl_forward_training, pooling_of(step), input,
      pooled.get(), window.stride.data(), window.size.data(), window.gaps.data(),
      window.pad_begin.data(), window.pad_end.data(), first.attribute.get());
  if (!first.complete()) return false;

  if (const auto* places = layout_for(first, dnnl_query_workspace_md);
      dnnl_memory_desc_get_size(places) > 0)
    second.hand_over(DNNL_ARG_WORKSPACE, places, first.hand_over(DNNL_ARG_WORKSPACE, places));
  second.scratch_bytes = first.scratch_bytes;
  const auto* gradient = second.read(DNNL_ARG_DIFF_DST, step.inputs[1], Order::channels_last);
  const auto* result = second.write(Order::channels_last, nullptr, DNNL_ARG_DIFF_SRC);
  dnnl_pooling_backward_primitive_desc_create(
      Out(second.description), second.engine, pooling_of(step), result, gradient,
      window.stride.data(), window.size.data(), window.gaps.data(), window.pad_begin.data(),
      window.pad_end.data(), first.description.get(), second.attribute.get());
  return second.complete();
}

struct Plans {
  Plans(const Step& step, DeviceContext& context)
      : first(step, {}, OnednnContext::of(context).engine()), second(step, {}, first.engine) {
    for_each_tensor(step, [&](const Tensor& tensor) {
      are_made &= tensor.type == DataType::f32 && tensor.elements() > 0;
    });
    are_made =
        are_made && (step.op == Op::pool_gradient ? describe_pool_gradient
                                                  : describe_weights_gradient)(first, second);
  }

  Plan first, second;
  bool are_made = true;
};

/// The state starts with this, and the two follow it.
using Bound = std::array<BoundPrimitive*, 2>;

Offer offer(const Step& step, DeviceContext& context) {
  const Plans plans(step, context);
  if (!plans.are_made) return {};
  return {Fit::can,
          sizeof(Bound) + BoundPrimitive::bytes_for(plans.first) +
              BoundPrimitive::bytes_for(plans.second),
          plans.second.scratch_bytes};
}

void release(void* state) {
  for (BoundPrimitive* const bound : *static_cast<Bound*>(state)) std::destroy_at(bound);
}

pipit_status prepare(const Step& step, const KernelMemory& memory, DeviceContext& context,
                     pipit_error* error) {
  Plans plans(step, context);
  if (!plans.are_made)
    return fail(error, PIPIT_SYSTEM_ERROR, "oneDNN declined a step that it had accepted");
  std::byte* const room = static_cast<std::byte*>(memory.state) + sizeof(Bound);
  const Bound& bound =
      *new (memory.state) Bound{new (room) BoundPrimitive,
                                new (room + BoundPrimitive::bytes_for(plans.first)) BoundPrimitive};
  pipit_status status = bound[0]->bind(plans.first, {}, OnednnContext::of(context), error);
  if (status == PIPIT_OK)
    status = bound[1]->bind(plans.second, {}, OnednnContext::of(context), error);
  if (status != PIPIT_OK) release(memory.state);
  return status;
}

pipit_status run(void* state, std::byte* scratch, DeviceContext& context, pipit_error* error) {
  for (BoundPrimitive* const bound : *static_cast<Bound*>(state))
    PIPIT_TRY(bound->run(scratch, OnednnContext::of(context), error));
  return PIPIT_OK;
}

const char* describe(const void* state) {
  return static_cast<const Bound*>(state)->front()->implementation();
}

constexpr Kernel weights_gradient{
    Op::weights_gradient, "primitives", offer, prepare, run, release, describe},
    pool_gradient{Op::pool_gradient, "primitives", offer, prepare, run, release, describe};
constexpr std::array table{&weights_gradient, &pool_gradient};

}  // namespace
}  // namespace pipit::onednn

constinit const pipit_kernel_library pipit_onednn_training_kernels{
    "onednn", pipit::onednn::table.data(), pipit::onednn::table.size(),
    &pipit::onednn::kernel_device};
