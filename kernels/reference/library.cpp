#include "kernels/reference/kernels.h"
#include "runtime/kernel_table.h"

namespace pipit::reference {
namespace {

constexpr auto table =
    kernel_table(copy, cast, elementwise, select, convolution, transposed_convolution, pool, matmul,
                 reduce, softmax, log_softmax, normalize, rms_normalize, resample, gather, scatter,
                 top_k, cumulative_sum, grid_sample, rnn, gru, lstm);

}  // namespace
}  // namespace pipit::reference

constinit const pipit_kernel_library pipit_reference_kernels{"reference", pipit_context::Kind::cpu,
                                                             pipit::reference::table};
