#include "kernels/onednn/recipes.h"

#include "kernels/onednn/algorithms.h"
#include "kernels/onednn/windows.h"

namespace pipit::onednn {
namespace {

/// oneDNN adds a mean's terms one by one in f32, which over more than these drifts past 1e-4.
constexpr double most_terms = 4096;

/// One matrix, if the whole batch shares it. oneDNN gets some partly shared batches wrong, so those
/// stay at full size.
Tensor without_batch_broadcast(const Tensor& matrices) {
  Tensor shared = matrices;
  for (int axis = 0; axis < matrices.rank - 2; ++axis) {
    if (matrices.varies_along(axis)) return matrices;
    shared.shape[axis] = 1;
  }
  return shared;
}

const_dnnl_memory_desc_t read_matrices(Plan& plan, int slot, const Tensor& tensor) {
  const int row = tensor.rank - 2, column = tensor.rank - 1;
  const bool has_lines = std::min(tensor.shape[row], tensor.shape[column]) > 1 &&
                         std::min(tensor.strides[row], tensor.strides[column]) == 1;
  return plan.attempt.is_bold && has_lines && !tensor.is_row_major() && layout_of(tensor)
             ? plan.pass(slot, tensor)
             : plan.read(slot, tensor, Order::row_major);
}

void describe_pool(Plan& plan, const_dnnl_memory_desc_t input, const_dnnl_memory_desc_t output,
                   const WindowDims& window) {
  if (!window.suits_pool()) return;
  if (plan.step.reduction == Reduction::mean && window.taps > most_terms) return;
  dnnl_pooling_forward_primitive_desc_create(
      Out(plan.description), plan.engine, dnnl_forward_inference, pooling_of(plan.step), input,
      output, window.stride.data(), window.size.data(), window.gaps.data(), window.pad_begin.data(),
      window.pad_end.data(), plan.attribute.get());
}

/// [batch, pixels, channels] or [pixels, channels] in memory, as oneDNN's [batch, channels,
/// pixels].
Tensor as_image(Tensor tensor) {
  const int32_t pixels = tensor.shape[tensor.rank - 2], channels = tensor.shape[tensor.rank - 1];
  tensor.shape = {tensor.rank == 3 ? tensor.shape[0] : 1, channels, pixels};
  tensor.strides = {pixels * channels, 1, channels};
  tensor.rank = 3;
  return tensor;
}

}  // namespace

void describe_convolution(Plan& plan) {
  const Step& step = plan.step;
  const WindowDims window(step.window);
  if (!window.suits_convolution()) return;
  const auto* input = plan.read(DNNL_ARG_SRC, step.inputs[0], Order::channels_last);
  const auto* weights = plan.pack(split_into_groups(step.inputs[1], step.groups));
  const auto* bias = plan.bias(1, true);
  const auto* output = plan.write(Order::channels_last);
  const bool forward = step.op == Op::convolution;
  const auto create = forward ? dnnl_convolution_forward_primitive_desc_create
                              : dnnl_deconvolution_forward_primitive_desc_create;
  create(Out(plan.description), plan.engine, dnnl_forward_inference,
         forward ? dnnl_convolution_direct : dnnl_deconvolution_direct, input, weights, bias,
         output, window.stride.data(), window.gaps.data(), window.pad_begin.data(),
         window.pad_end.data(), plan.attribute.get());
}

void describe_pool(Plan& plan) {
  const auto* input = plan.read(DNNL_ARG_SRC, plan.step.inputs[0], Order::channels_last);
  describe_pool(plan, input, plan.write(Order::channels_last), WindowDims(plan.step.window));
}

void describe_matmul(Plan& plan) {
  const Step& step = plan.step;
  const Tensor b = without_batch_broadcast(step.inputs[1]);
  const auto* left = read_matrices(plan, DNNL_ARG_SRC, step.inputs[0]);
  const auto* right = b.storage == Storage::constant && layout_of(b)
                          ? plan.pack(b)
                          : read_matrices(plan, DNNL_ARG_WEIGHTS, b);
  const auto* bias = plan.bias(b.rank - 1, false);
  const auto* output = plan.write(Order::row_major);
  dnnl_matmul_primitive_desc_create(Out(plan.description), plan.engine, left, right, bias, output,
                                    plan.attribute.get());
}

void describe_reorder(Plan& plan) {
  // oneDNN divides by zero on some long copies in which no elements are adjacent.
  const auto has_runs = [](const Tensor& tensor) {
    return tensor.elements() == 1 || std::ranges::count(tensor.strides, 1) > 0;
  };
  if (!has_runs(plan.step.inputs[0]) || !has_runs(plan.step.output())) return;
  const auto* input = plan.pass(DNNL_ARG_FROM, plan.step.inputs[0]);
  const auto* output = plan.pass(DNNL_ARG_TO, plan.step.output());
  dnnl_reorder_primitive_desc_create(Out(plan.description), input, plan.engine, output, plan.engine,
                                     asking_for_scratchpad().get());
}

void describe_elementwise(Plan& plan) {
  const Stage& first = plan.step.epilogue[0];
  const Algorithm algorithm = algorithm_of(first);
  if (plan.step.epilogue.empty() || !algorithm) return;
  plan.taken_stages = 1;
  const auto* input = plan.read(DNNL_ARG_SRC, plan.step.inputs[0], Order::rows);
  if (takes_operand(first.function)) {
    const auto* operand = plan.first_operand(DNNL_ARG_SRC_1, Order::rows);
    const auto* output = plan.write(Order::rows);
    dnnl_binary_primitive_desc_create(Out(plan.description), plan.engine, algorithm.kind, input,
                                      operand, output, plan.attribute.get());
  } else {
    const auto* output = plan.write(Order::rows);
    dnnl_eltwise_forward_primitive_desc_create(
        Out(plan.description), plan.engine, dnnl_forward_inference, algorithm.kind, input, output,
        algorithm.alpha, algorithm.beta, plan.attribute.get());
  }
}

// oneDNN's reduction is fast along the last axis only. Over pixels, its pool does the same job.
void describe_reduce(Plan& plan) {
  const Step& step = plan.step;
  const Tensor& x = step.inputs[0];
  if (step.reduction != Reduction::mean && step.reduction != Reduction::maximum) return;
  if (step.axes == 1U << (x.rank - 1)) {
    // Each lane of a vector has a sum of its own.
    if (step.reduction == Reduction::mean && x.shape[x.rank - 1] > 4 * most_terms) return;
    const auto* input = plan.read(DNNL_ARG_SRC, x, Order::row_major);
    const auto* output = plan.write(Order::row_major);
    dnnl_reduction_primitive_desc_create(
        Out(plan.description), plan.engine,
        step.reduction == Reduction::mean ? dnnl_reduction_mean : dnnl_reduction_max, input, output,
        0, 0, plan.attribute.get());
  } else if ((x.rank == 2 || x.rank == 3) && step.axes == 1U << (x.rank - 2) && x.is_row_major()) {
    const Tensor image = as_image(x), pooled = as_image(step.output());
    const std::array window{WindowAxis{.size = image.shape[2]}};
    const auto* input = plan.pass(DNNL_ARG_SRC, image);
    describe_pool(plan, input, plan.write(Order::row_major, &pooled), WindowDims(window));
  }
}

void describe_softmax(Plan& plan) {
  const Step& step = plan.step;
  const auto* input = plan.read(DNNL_ARG_SRC, step.inputs[0], Order::row_major);
  const auto* output = plan.write(Order::row_major);
  dnnl_softmax_forward_primitive_desc_create(
      Out(plan.description), plan.engine, dnnl_forward_inference,
      step.op == Op::softmax ? dnnl_softmax_accurate : dnnl_softmax_log, input, output, step.axis,
      plan.attribute.get());
}

void describe_normalize(Plan& plan) {
  const Step& step = plan.step;
  if (step.axes != 1U << (step.output().rank - 1)) return;
  const auto* input = plan.read(DNNL_ARG_SRC, step.inputs[0], Order::rows);
  const auto* output = plan.write(Order::rows);
  dnnl_layer_normalization_forward_primitive_desc_create(
      Out(plan.description), plan.engine, dnnl_forward_inference, input, output, nullptr,
      step.epsilon, step.op == Op::normalize ? dnnl_normalization_flags_none : dnnl_rms_norm,
      plan.attribute.get());
}

}  // namespace pipit::onednn
