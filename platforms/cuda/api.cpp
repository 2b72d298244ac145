// The C API's calls for a CUDA context.
#include "platforms/cpu/heap.h"
#include "platforms/cuda/cuda_context.h"
#include "runtime/error.h"

using namespace pipit;
using cuda::CudaContext;

namespace {

pipit_status check_arguments(const pipit_context* context, bool has_pointers, pipit_error* error) {
  if (context != nullptr && context->kind() == DeviceContext::Kind::cuda && has_pointers)
    return PIPIT_OK;
  return fail(error, PIPIT_INVALID_ARGUMENT, "an argument is null, or the context is not for CUDA");
}

}  // namespace

pipit_status pipit_cuda_context_create(const pipit_cuda_options* options, pipit_context** context,
                                       pipit_error* error) {
  if (context != nullptr) *context = nullptr;
  if (options == nullptr || context == nullptr)
    return fail(error, PIPIT_INVALID_ARGUMENT, "the options or the context are null");
  auto* const created = heap_create<CudaContext>();
  if (created == nullptr) return fail(error, PIPIT_OUT_OF_MEMORY, "no memory for a context");
  const pipit_status status = created->open(*options, error);
  if (status == PIPIT_OK) {
    *context = created;
  } else {
    created->destroy();
  }
  return status;
}

pipit_status pipit_cuda_export_plans(pipit_context* context, void* buffer, size_t capacity,
                                     size_t* size, pipit_error* error) {
  PIPIT_TRY(check_arguments(context, size != nullptr, error));
  CudaContext& gpu = CudaContext::of(*context);
  const Turn turn(gpu);
  *size = gpu.plans().export_to({static_cast<std::byte*>(buffer), buffer != nullptr ? capacity : 0},
                                gpu.plan_stamp());
  if (buffer == nullptr || *size <= capacity) return PIPIT_OK;
  return fail(error, PIPIT_OUT_OF_MEMORY, "the plans take ", *size, " bytes, and the buffer has ",
              capacity);
}

pipit_status pipit_cuda_import_plans(pipit_context* context, const void* bytes, size_t size,
                                     pipit_error* error) {
  PIPIT_TRY(check_arguments(context, bytes != nullptr || size == 0, error));
  // Too short to hold a plan, so starting cuDNN would only cost time.
  if (size < sizeof(cuda::CudnnPlan::Record)) return PIPIT_OK;
  CudaContext& gpu = CudaContext::of(*context);
  const Turn turn(gpu);
  cuda::PlanTarget target;
  PIPIT_TRY(gpu.take_failure(error));
  PIPIT_TRY(gpu.get_plan_target(target, error));
  gpu.plans().import_from({static_cast<const std::byte*>(bytes), size}, gpu.plan_stamp(),
                          gpu.cudnn(), target);
  return PIPIT_OK;
}
