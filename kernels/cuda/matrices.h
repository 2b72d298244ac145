// Sees a step's tensors as the matrices that tiled kernels take.
#pragma once

#include <optional>

#include "kernels/cuda/arguments.h"
#include "schema/pixels.h"

namespace pipit::cuda {

Divisor divisor_of(int64_t value);

/// Of a real tensor with up to four axes. `run` is how many columns one load should bring.
Matrix matrix_of(const Tensor& tensor, int run = quad);

/// The output and epilogue of a step whose tensors are real and have up to four axes.
std::optional<Result> result_of(const Step& step);

Geometry geometry_of(const PixelStep& pixels);

}  // namespace pipit::cuda
