// Kernels for ops that are defined on f32 only, and the convolution that ConvInteger needs.
#include "kernels/reference/kernel_of.h"
#include "kernels/reference/kernels.h"
#include "kernels/scalar/grid_sample.h"
#include "kernels/scalar/indexing.h"
#include "kernels/scalar/lanes.h"
#include "kernels/scalar/recurrent.h"

namespace pipit::reference {
namespace {

template <class Operation>
constexpr Kernel on_f32(Op op) {
  return kernel_of<Operation, float, computes<DataType::f32>>(op);
}

}  // namespace

constinit const Kernel pipit_reference_convolution =
    on_f32<scalar::Convolution<false>>(Op::convolution);
constinit const Kernel pipit_reference_convolution_i32 =
    kernel_of<scalar::Convolution<false>, int32_t, computes<DataType::i32>>(Op::convolution);
constinit const Kernel pipit_reference_transposed_convolution =
    on_f32<scalar::Convolution<true>>(Op::transposed_convolution);
constinit const Kernel pipit_reference_pool = on_f32<scalar::Pool>(Op::pool);
constinit const Kernel pipit_reference_softmax = on_f32<scalar::Softmax>(Op::softmax);
constinit const Kernel pipit_reference_log_softmax = on_f32<scalar::Softmax>(Op::log_softmax);
constinit const Kernel pipit_reference_normalize = on_f32<scalar::Normalize>(Op::normalize);
constinit const Kernel pipit_reference_rms_normalize = on_f32<scalar::Normalize>(Op::rms_normalize);
constinit const Kernel pipit_reference_resample = on_f32<scalar::Resample>(Op::resample);
constinit const Kernel pipit_reference_grid_sample = on_f32<scalar::GridSample>(Op::grid_sample);
constinit const Kernel pipit_reference_rnn = on_f32<scalar::RecurrentCell>(Op::rnn);
constinit const Kernel pipit_reference_gru = on_f32<scalar::RecurrentCell>(Op::gru);
constinit const Kernel pipit_reference_lstm = on_f32<scalar::RecurrentCell>(Op::lstm);

}  // namespace pipit::reference
