// Kernels for ops that are defined on f32 only.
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

constinit const Kernel convolution = on_f32<scalar::Convolution<false>>(Op::convolution);
constinit const Kernel transposed_convolution =
    on_f32<scalar::Convolution<true>>(Op::transposed_convolution);
constinit const Kernel pool = on_f32<scalar::Pool>(Op::pool);
constinit const Kernel softmax = on_f32<scalar::Softmax>(Op::softmax);
constinit const Kernel log_softmax = on_f32<scalar::Softmax>(Op::log_softmax);
constinit const Kernel normalize = on_f32<scalar::Normalize>(Op::normalize);
constinit const Kernel rms_normalize = on_f32<scalar::Normalize>(Op::rms_normalize);
constinit const Kernel resample = on_f32<scalar::Resample>(Op::resample);
constinit const Kernel grid_sample = on_f32<scalar::GridSample>(Op::grid_sample);
constinit const Kernel rnn = on_f32<scalar::RecurrentCell>(Op::rnn);
constinit const Kernel gru = on_f32<scalar::RecurrentCell>(Op::gru);
constinit const Kernel lstm = on_f32<scalar::RecurrentCell>(Op::lstm);

}  // namespace pipit::reference
