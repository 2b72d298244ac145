#pragma once

#include <variant>

#include "kernels/cuda/arguments.h"
#include "platforms/cuda/cuda_context.h"
#include "runtime/kernel.h"

namespace pipit::cuda {

/// One launch of a kernel in device/, planned for a step.
struct OwnKernel {
  /// Null if no kernel suits the step.
  const char* name = nullptr;
  Fit fit = Fit::can;
  Launch launch;
  size_t scratch_bytes = 0;
  std::variant<PlainArguments, MapArguments, WindowArguments, RowArguments, ProductArguments>
      arguments;

  pipit_status load(CudaContext& context, pipit_error* error);
  pipit_status run(std::byte* scratch, const CudaContext& context, pipit_error* error);
};

using Planner = OwnKernel (*)(const Step& step, const Gpu& gpu);

OwnKernel plan_plain(const Step& step, const Gpu& gpu);
OwnKernel plan_map(const Step& step, const Gpu& gpu);
OwnKernel plan_window(const Step& step, const Gpu& gpu);
OwnKernel plan_rows(const Step& step, const Gpu& gpu);
OwnKernel plan_product(const Step& original, const Gpu& gpu);

pipit_status convert_frame(const scalar::FramePlan& plan, DeviceContext& context,
                           pipit_error* error);

inline constexpr pipit_kernel_device kernel_device{DeviceContext::Kind::cuda, convert_frame};

constexpr unsigned blocks_for(int64_t items, int64_t per_block) {
  return static_cast<unsigned>((items + per_block - 1) / per_block);
}

constexpr bool is_real(DataType type) { return type == DataType::f32 || type == DataType::f16; }

template <Planner Plan>
constexpr Kernel kernel_of(Op op) {
  return {
      .op = op,
      .name = "own",
      .offer =
          [](const Step& step, DeviceContext& context) {
            const OwnKernel kernel = Plan(without_int8_form(step), CudaContext::of(context).gpu());
            if (kernel.name == nullptr) return Offer{};
            // cuDNN's plan in int8, if it has one, comes first.
            return Offer{.fit = has_int8_form(step) ? std::min(kernel.fit, Fit::can) : kernel.fit,
                         .state_bytes = sizeof kernel,
                         .scratch_bytes = kernel.scratch_bytes,
                         .plan = kernel.name};
          },
      .prepare =
          [](const Step& step, const KernelMemory& memory, DeviceContext& context,
             pipit_error* error) {
            CudaContext& cuda = CudaContext::of(context);
            return (new (memory.state) OwnKernel(Plan(without_int8_form(step), cuda.gpu())))
                ->load(cuda, error);
          },
      .run =
          [](void* state, std::byte* scratch, DeviceContext& context, pipit_error* error) {
            return static_cast<OwnKernel*>(state)->run(scratch, CudaContext::of(context), error);
          },
      .describe = [](const void* state) { return static_cast<const OwnKernel*>(state)->name; }};
}

}  // namespace pipit::cuda
