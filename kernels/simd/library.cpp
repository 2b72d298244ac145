#include "kernels/simd/kernel_of.h"
#include "runtime/kernel_table.h"

namespace pipit::simd {
namespace {

constexpr auto table = kernel_table(winograd, depthwise, direct, matmul, pool, elementwise, softmax,
                                    softmax_across, normalize, rms_normalize, normalize_columns,
                                    transposed_taps, reduce, copy, resample, best, rnn, gru, lstm);

}  // namespace
}  // namespace pipit::simd

constinit const pipit_kernel_library pipit_simd_kernels{"simd", pipit_context::Kind::cpu,
                                                        pipit::simd::table};
