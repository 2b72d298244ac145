#include "kernels/cuda/own_kernel.h"

#include "kernels/scalar/frame.h"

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

pipit_status convert_frame(const scalar::FramePlan& plan, DeviceContext& context,
                           pipit_error* error) {
  constexpr unsigned threads = 128;
  if (plan.down.extent > 65535)
    return fail(error, PIPIT_UNSUPPORTED, "on a GPU, a frame's input has at most 65535 lines");
  CudaContext& cuda = CudaContext::of(context);
  Launch launch{
      .grid = {blocks_for(plan.across.extent, threads), static_cast<unsigned>(plan.down.extent), 1},
      .threads = threads};
  PIPIT_TRY(cuda.take_failure(error));
  PIPIT_TRY(cuda.find_function(pipit_cuda_image, "convert_frame_pixels", launch.function, error));
  return cuda.launch(launch, &plan, error);
}

}  // namespace pipit::cuda
