#include "kernels/onednn/bound_primitive.h"
#include "kernels/onednn/recipes.h"
#include "runtime/kernel_table.h"

namespace pipit::onednn {
namespace {

/// Without VNNI, oneDNN sums pairs of products in 16 bits, which saturate.
bool has_exact_bytes() {
  const auto set = static_cast<unsigned>(dnnl_get_effective_cpu_isa());
  const auto has = [&](unsigned wanted) { return (set & wanted) == wanted; };
  return has(dnnl_cpu_isa_avx512_core_vnni) ||
         (has(dnnl_cpu_isa_avx2_vnni) && !has(dnnl_cpu_isa_avx512_core));
}

// Casts from these types to f32 are exact, so oneDNN's rounding and saturation do not matter.
bool has_usable_types(const Step& step) {
  if (step.op == Op::cast) {
    const DataType from = step.inputs[0].type;
    return step.output().type == DataType::f32 &&
           (from == DataType::f16 || from == DataType::u8 || from == DataType::i8);
  }
  const bool is_int8 = has_scaled_weights(step) && step.op != Op::transposed_convolution;
  bool usable = !is_int8 || has_exact_bytes();
  for_each_tensor(step, [&](const Tensor& tensor) {
    const bool is_byte = tensor.grid || tensor.type == DataType::i8;
    usable &= (tensor.type == DataType::f32 || (is_int8 && is_byte)) && tensor.elements() > 0;
  });
  return usable;
}

/// Makes the most ambitious plan that oneDNN has fast code for, or leaves `plan` empty.
void make_plan(Recipe describe, const Step& step, DeviceContext& context,
               std::optional<Plan>& plan) {
  const auto succeeds = [&](Plan::Attempt attempt) {
    describe(plan.emplace(step, attempt, OnednnContext::of(context).engine()));
    return plan->complete();
  };
  if (!has_usable_types(step) || succeeds({})) return;
  for (int stages = step.epilogue.size(); stages >= 0; --stages) {
    if (succeeds({.is_bold = false, .most_stages = stages})) return;
  }
  plan.reset();
}

template <Recipe Describe>
Offer offer(const Step& step, DeviceContext& context) {
  std::optional<Plan> plan;
  make_plan(Describe, step, context, plan);
  if (!plan) return {};
  return {Fit::can, BoundPrimitive::bytes_for(*plan), plan->scratch_bytes, plan->packed_bytes,
          plan->packed_format};
}

void release(void* state) { std::destroy_at(static_cast<BoundPrimitive*>(state)); }

template <Recipe Describe>
pipit_status prepare(const Step& step, const KernelMemory& memory, DeviceContext& context,
                     pipit_error* error) {
  std::optional<Plan> plan;
  make_plan(Describe, step, context, plan);
  if (!plan) return fail(error, PIPIT_SYSTEM_ERROR, "oneDNN declined a step that it had accepted");
  auto* const bound = new (memory.state) BoundPrimitive;
  const pipit_status status = bound->bind(*plan, memory, OnednnContext::of(context), error);
  if (status != PIPIT_OK) release(bound);
  return status;
}

pipit_status run(void* state, std::byte* scratch, DeviceContext& context, pipit_error* error) {
  return static_cast<BoundPrimitive*>(state)->run(scratch, OnednnContext::of(context), error);
}

const char* describe(const void* state) {
  return static_cast<const BoundPrimitive*>(state)->implementation();
}

template <Recipe Describe>
constexpr Kernel kernel_of(Op op) {
  return {op, "primitive", offer<Describe>, prepare<Describe>, run, release, describe};
}

constexpr std::array kernels{kernel_of<describe_convolution>(Op::convolution),
                             kernel_of<describe_convolution>(Op::transposed_convolution),
                             kernel_of<describe_pool>(Op::pool),
                             kernel_of<describe_matmul>(Op::matmul),
                             kernel_of<describe_reorder>(Op::copy),
                             kernel_of<describe_reorder>(Op::cast),
                             kernel_of<describe_elementwise>(Op::elementwise),
                             kernel_of<describe_reduce>(Op::reduce),
                             kernel_of<describe_softmax>(Op::softmax),
                             kernel_of<describe_softmax>(Op::log_softmax),
                             kernel_of<describe_normalize>(Op::normalize),
                             kernel_of<describe_normalize>(Op::rms_normalize)};
constexpr auto table = kernel_table(kernels);

}  // namespace
}  // namespace pipit::onednn

constinit const pipit_kernel_library pipit_onednn_kernels{"onednn", pipit::onednn::table.data(),
                                                          pipit::onednn::table.size(),
                                                          &pipit::onednn::kernel_device};
