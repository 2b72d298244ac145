#pragma once

#include "platforms/cuda/cuda_context.h"
#include "schema/step.h"

namespace pipit::cuda {

/// The ways to describe a step to cuDNN, in the order that they are tried.
enum class Route : uint64_t {
  /// With the residual before the bias, which is the one order that precompiled engines fuse.
  residual_first,
  fused,
  /// Without the epilogue, which is left to a tail.
  bare,
};

/// The step that cuDNN computes on `route`. A bare one writes to scratch if a tail must follow.
Step routed(const Step& step, Route route);
bool needs_tail(const Step& step, Route route);
/// What cuDNN leaves in scratch for a tail.
Tensor bare_result_of(const Step& step);

/// The context's plan for `step`, made on first use; null if cuDNN has none.
pipit_status find_plan(const Step& step, CudaContext& context, const CudnnPlan*& plan,
                       pipit_error* error);

}  // namespace pipit::cuda
