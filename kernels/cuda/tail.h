#pragma once

#include "kernels/cuda/own_kernel.h"

namespace pipit::cuda {

/// What is left of a step when cuDNN or cuBLAS computes only its bare product: that goes to the
/// start of scratch, and one of our kernels applies the epilogue on the way to the output.
class Tail {
 public:
  Tail() = default;
  /// `product` is dense, with the output's shape.
  Tail(const Step& step, const Tensor& product);

  explicit operator bool() const { return !step_.outputs.empty(); }
  /// Aligned for the library's workspace, which follows.
  size_t scratch_bytes() const;

  /// Queuing happens once, into a graph, so this plans the launch as it goes.
  pipit_status run(std::byte* scratch, CudaContext& context, pipit_error* error);

 private:
  Step step_;
};

/// Like `tensor`, dense at the start of scratch. Axis `innermost` has stride 1, and the others keep
/// their order.
Tensor dense_like(Tensor tensor, DataType type, int innermost);

}  // namespace pipit::cuda
