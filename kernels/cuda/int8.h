// cuDNN's bytes are signed, and it pads with 0 whatever the zero point is. So one of our kernels
// writes a padded input to scratch, cuDNN sums it, and a tail turns the sums into real values.
#pragma once

#include "kernels/cuda/own_kernel.h"

namespace pipit::cuda {

/// Writes the input of a convolution in int8.
class ByteStaging {
 public:
  ByteStaging() = default;
  /// Empty unless `step` has a sound Int8Form.
  ByteStaging(const Step& step, const Gpu& gpu);

  explicit operator bool() const { return kernel_.name != nullptr; }
  /// Aligned for what follows.
  size_t scratch_bytes() const { return *this ? align_up(bytes_.elements(), 256) : 0; }

  /// `step` as a convolution of the staged bytes, with no padding.
  Step convolution(const Step& step) const;

  pipit_status run(std::byte* scratch, CudaContext& context, pipit_error* error);

 private:
  OwnKernel kernel_;
  Tensor bytes_;
};

}  // namespace pipit::cuda
