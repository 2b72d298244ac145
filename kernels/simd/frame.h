#pragma once

#include "kernels/scalar/frame.h"
#include "runtime/context.h"

namespace pipit::simd {

/// Needs the context's turn.
void convert_frame(const scalar::FramePlan& plan, DeviceContext& context);

}  // namespace pipit::simd
