// Kernels for steps in which some tensors are quantized.
#include "kernels/reference/kernel_of.h"
#include "kernels/reference/kernels.h"
#include "kernels/scalar/lanes.h"
#include "kernels/scalar/products.h"

namespace pipit::reference {
namespace {

bool is_quantized(const Step& step) {
  return has_quantized_tensor(step) && !has_half(step) &&
         (step.op != Op::look_up || step.inputs[0].grid);
}

template <class Operation>
constexpr Kernel on_bytes(Op op) {
  return kernel_of<Operation, scalar::Quantized, is_quantized>(op);
}

}  // namespace

constinit const Kernel pipit_reference_quantized_convolution =
    on_bytes<scalar::Convolution<false>>(Op::convolution);
constinit const Kernel pipit_reference_quantized_matmul = on_bytes<scalar::Matmul>(Op::matmul);
constinit const Kernel pipit_reference_quantized_elementwise =
    on_bytes<scalar::Elementwise>(Op::elementwise);
constinit const Kernel pipit_reference_quantized_pool = on_bytes<scalar::Pool>(Op::pool);
constinit const Kernel pipit_reference_quantized_reduce = on_bytes<scalar::Reduce>(Op::reduce);
constinit const Kernel pipit_reference_look_up = on_bytes<scalar::LookUp>(Op::look_up);

}  // namespace pipit::reference
