// The reference kernels, one for each op and type, so that firmware can link only what it uses.
#pragma once

#include <array>

#include "runtime/kernel.h"

namespace pipit::reference {

/// For f32, f64, i32, i64, u64 and bool. The compiler widens the other types to these.
using ByArithmeticType = std::array<Kernel, 6>;
/// For elements of 1, 2, 4 and 8 bytes.
using ByElementSize = std::array<Kernel, 4>;

extern const ByElementSize copy, select, gather;
extern const std::array<Kernel, 13> cast;
extern const ByArithmeticType elementwise, matmul, reduce, cumulative_sum, top_k, scatter;
extern const Kernel convolution, transposed_convolution, pool, softmax, log_softmax, normalize,
    rms_normalize, resample, grid_sample, rnn, gru, lstm;

}  // namespace pipit::reference
