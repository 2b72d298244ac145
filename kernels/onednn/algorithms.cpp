#include "kernels/onednn/algorithms.h"

namespace pipit::onednn {

Algorithm algorithm_of(const Stage& stage) {
  using enum Function;
  if (stage.swapped) return {};
  switch (stage.function) {
    case abs: return {dnnl_eltwise_abs};
    case negate: return {dnnl_eltwise_linear, -1, -0.0F};
    case round: return {dnnl_eltwise_round};
    case square: return {dnnl_eltwise_square};
    case sqrt: return {dnnl_eltwise_sqrt};
    case reciprocal: return {dnnl_eltwise_pow, 1, -1};

    case tanh: return {dnnl_eltwise_tanh};
    case relu: return {dnnl_eltwise_relu};
    case leaky_relu: return {dnnl_eltwise_relu, stage.alpha};
    case elu: return {dnnl_eltwise_elu, stage.alpha};
    case clip: return {dnnl_eltwise_clip, stage.alpha, stage.beta};
    case sigmoid: return {dnnl_eltwise_logistic};
    case hard_sigmoid: return {dnnl_eltwise_hardsigmoid, stage.alpha, stage.beta};
    case hard_swish: return {dnnl_eltwise_hardswish, 1.0F / 6, 0.5F};
    case silu: return {dnnl_eltwise_swish, 1};
    case gelu: return {dnnl_eltwise_gelu_erf};
    case gelu_tanh: return {dnnl_eltwise_gelu_tanh};
    case softplus: return {dnnl_eltwise_soft_relu, 1};
    case mish: return {dnnl_eltwise_mish};
    case add: return {dnnl_binary_add};
    case subtract: return {dnnl_binary_sub};
    case multiply: return {dnnl_binary_mul};
    case divide: return {dnnl_binary_div};
    case minimum: return {dnnl_binary_min};
    case maximum:
      return {dnnl_binary_max};
      // Not exp and log: oneDNN's lose a NaN.
    default: return {};
  }
}

}  // namespace pipit::onednn
