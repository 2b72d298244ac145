#include "kernels/cuda/own_kernel.h"

// The fatbin of device/all.cu, which the build embeds.
extern "C" const unsigned char pipit_cuda_image[];

namespace pipit::cuda {

pipit_status OwnKernel::load(CudaContext& context, pipit_error* error) {
  return context.find_function(pipit_cuda_image, name, launch.function, error);
}

pipit_status OwnKernel::run(std::byte* scratch, const CudaContext& context, pipit_error* error) {
  if (auto* const plain = std::get_if<PlainArguments>(&arguments)) {
    plain->scratch = scratch;
    plain->failure = context.signals.failure;
  } else if (auto* const product = std::get_if<ProductArguments>(&arguments)) {
    product->partial_sums = reinterpret_cast<float*>(scratch);
    product->counters = context.signals.counters;
  }
  return std::visit([&](const auto& argument) { return context.launch(launch, &argument, error); },
                    arguments);
}

}  // namespace pipit::cuda
