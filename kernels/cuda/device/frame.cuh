// A frame to an input, with a thread for each pixel of the input.
#pragma once

#include "kernels/scalar/frame.h"

namespace pipit::cuda {

extern "C" __global__ void convert_frame_pixels(const __grid_constant__ scalar::FramePlan plan) {
  const int32_t x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
  if (x < plan.across.extent) plan.write(ptrdiff_t{y} * plan.across.extent + x, plan.sample(x, y));
}

}  // namespace pipit::cuda
