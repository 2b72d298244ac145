#include "kernels/cuda/cublas.h"
#include "kernels/cuda/cudnn_graph.h"
#include "kernels/cuda/cudnn_planner.h"
#include "kernels/cuda/int8.h"
#include "kernels/cuda/tail.h"
#include "runtime/kernel_table.h"

namespace pipit::cuda {
namespace {

/// A global pool reaches us as a reduction over the pixels of [batch, pixels, channels].
std::optional<Step> as_pool(Step step) {
  const int rank = step.inputs[0].rank;
  if ((rank != 2 && rank != 3) || step.axes != 1U << (rank - 2) ||
      (step.reduction != Reduction::mean && step.reduction != Reduction::maximum)) {
    return std::nullopt;
  }
  for_each_tensor(step, [&](Tensor& tensor) {
    for (Dims* dims : {&tensor.shape, &tensor.strides})
      *dims = {rank == 3 ? (*dims)[0] : 1, (*dims)[rank - 1], (*dims)[rank - 2]};
    tensor.rank = 3;
  });
  step.op = Op::pool;
  step.window.push_back({.size = step.inputs[0].shape[2]});
  return step;
}

/// Pools over thousands of pixels have made cuDNN read outside its tensors. 7x7 is known to be
/// safe.
bool has_safe_window(const Step& pool) {
  double taps = 1;
  for (const WindowAxis& axis : pool.window) taps *= axis.size;
  return taps <= 49;
}

/// `step` as a convolution or pool with cuDNN's order of the weights' axes, if it is one.
std::optional<Step> in_cudnn_terms(Step step, bool is_staged) {
  bool suits = step.inputs.size() < 2 || step.inputs[0].type == step.inputs[1].type;
  for_each_tensor(step, [&](const Tensor& tensor) {
    suits &= (is_real(tensor.type) || (is_staged && tensor.type == DataType::i8)) &&
             tensor.elements() > 0;
  });
  // The weights of a transposed convolution are transposed too, which strides say for one group
  // only.
  if (!suits || (step.op == Op::transposed_convolution && step.groups > 1)) return std::nullopt;
  if (step.op == Op::transposed_convolution) {
    std::swap(step.inputs[1].shape[0], step.inputs[1].shape[1]);
    std::swap(step.inputs[1].strides[0], step.inputs[1].strides[1]);
  }
  // Some engines accept weights with other strides, and then misread them.
  if (has_weights(step.op) &&
      !has_strides_of(step.inputs[1], with_dense_strides(step.inputs[1], 1)))
    return std::nullopt;
  return step.op == Op::reduce ? as_pool(step) : step;
}

class CudnnStep {
 public:
  /// Fails only if cuDNN cannot be asked. Without a plan, the result is false.
  pipit_status plan(const Step& step, CudaContext& context, pipit_error* error) {
    staging_ = ByteStaging(step, context.gpu());
    if (staging_) PIPIT_TRY(plan_as(staging_.convolution(step), context, error));
    if (plan_ != nullptr) return PIPIT_OK;
    staging_ = {};
    return plan_as(without_int8_form(step), context, error);
  }

  explicit operator bool() const { return plan_ != nullptr; }
  Fit fit() const { return staging_ ? Fit::preferred : Fit::can; }
  const char* name() const { return plan_->record.name.data(); }
  size_t scratch_bytes() const {
    return tail_.scratch_bytes() + staging_.scratch_bytes() + plan_->workspace_bytes;
  }

  pipit_status run(std::byte* scratch, CudaContext& context, pipit_error* error) {
    const Cudnn& cudnn = context.cudnn();
    cudnnHandle_t handle = nullptr;
    PIPIT_TRY(context.get_cudnn(handle, error));
    std::byte* const staged = scratch + tail_.scratch_bytes();
    if (tail_) addresses_[0] = scratch;
    if (staging_) addresses_[1] = staged;
    PIPIT_TRY(staging_.run(staged, context, error));
    Descriptor pack(cudnn, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    pack.set_all<int64_t>(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, uids_)
        .set_all<void*>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, addresses_)
        .set<void*>(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR,
                    staged + staging_.scratch_bytes())
        .finalize();
    PIPIT_TRY(cudnn.check(pack.status(), "binding tensors", error));
    PIPIT_TRY(cudnn.check(cudnn.cudnnBackendExecute(handle, plan_->descriptor.get(), pack.get()),
                          "running a plan", error));
    return tail_.run(scratch, context, error);
  }

 private:
  pipit_status plan_as(const Step& original, CudaContext& context, pipit_error* error) {
    const auto step = in_cudnn_terms(original, static_cast<bool>(staging_));
    if (!step || (step->op == Op::pool && !has_safe_window(*step))) return PIPIT_OK;
    PIPIT_TRY(find_plan(*step, context, plan_, error));
    if (plan_ == nullptr) return PIPIT_OK;
    const auto route = static_cast<Route>(plan_->record.route);
    if (needs_tail(*step, route)) tail_ = Tail(*step, bare_result_of(*step));
    const Step given = routed(*step, route);
    bind(output_uid, given.output());
    bind(input_uid, given.inputs[0]);
    if (given.inputs.size() > 1) bind(weights_uid, given.inputs[1]);
    for (int index = 0; index < given.epilogue.size(); ++index) {
      if (takes_operand(given.epilogue[index].function))
        bind(first_operand_uid + index, given.epilogue[index].operand);
    }
    return PIPIT_OK;
  }

  void bind(int64_t uid, const Tensor& tensor) {
    uids_.push_back(uid);
    addresses_.push_back(tensor.data);
  }

  const CudnnPlan* plan_ = nullptr;
  InlineList<int64_t, 3 + max_stages> uids_;
  InlineList<void*, 3 + max_stages> addresses_;
  ByteStaging staging_;
  Tail tail_;
};

Offer offer(const Step& step, DeviceContext& context) {
  CudaContext& cuda = CudaContext::of(context);
  CudnnStep planned;
  if (const pipit_status status = planned.plan(step, cuda, cuda.offer_error()); status != PIPIT_OK)
    cuda.note_offer_status(status);
  if (!planned) return {};
  return {.fit = planned.fit(),
          .state_bytes = sizeof planned,
          .scratch_bytes = planned.scratch_bytes(),
          .plan = planned.name()};
}

pipit_status prepare(const Step& step, const KernelMemory& memory, DeviceContext& context,
                     pipit_error* error) {
  return (new (memory.state) CudnnStep)->plan(step, CudaContext::of(context), error);
}

pipit_status run(void* state, std::byte* scratch, DeviceContext& context, pipit_error* error) {
  return static_cast<CudnnStep*>(state)->run(scratch, CudaContext::of(context), error);
}

const char* describe(const void* state) { return static_cast<const CudnnStep*>(state)->name(); }

constexpr Kernel through_cudnn(Op op) {
  return {op, "plan", offer, prepare, run, nullptr, describe};
}

constexpr std::array kernels{through_cudnn(Op::convolution),
                             through_cudnn(Op::transposed_convolution), through_cudnn(Op::pool),
                             through_cudnn(Op::reduce)};
constexpr auto table = kernel_table(kernels, cublas_kernel);

}  // namespace
}  // namespace pipit::cuda

constinit const pipit_kernel_library pipit_cudnn_kernels{
    "cudnn", pipit::cuda::table.data(), pipit::cuda::table.size(), &pipit::cuda::kernel_device};
