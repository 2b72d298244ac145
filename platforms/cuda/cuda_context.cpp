#include "platforms/cuda/cuda_context.h"

#include "platforms/cpu/heap.h"
#include "platforms/cuda/cuda_executor.h"
#include "runtime/error.h"
#include "schema/file_header.h"

namespace pipit::cuda {

CudaContext::~CudaContext() {
  if (primary_ == nullptr) return;
  {
    const Turn turn(*this);
    if (stream_ != nullptr) driver_.cuStreamSynchronize(stream_);
    plans_.clear();
    release_handles();
    if (module_ != nullptr) driver_.cuModuleUnload(module_);
    if (owns_stream_) driver_.cuStreamDestroy(stream_);
  }
  driver_.cuDevicePrimaryCtxRelease(device_);
}

void CudaContext::release_handles() {
  for (const bool is_newest : {true, false}) {
    if ((newest_handle_ == Handle::cudnn) == is_newest) {
      if (cudnn_handle_ != nullptr) cudnn_.cudnnDestroy(cudnn_handle_);
    } else if (cublas_handle_ != nullptr) {
      cublas_.cublasDestroy(cublas_handle_);
    }
  }
}

pipit_status CudaContext::open_device(int number, pipit_error* error) {
  int count = 0;
  PIPIT_TRY(driver_.check(driver_.cuDeviceGetCount(&count), "counting GPUs", error));
  if (number < 0 || number >= count) {
    return fail(error, PIPIT_INVALID_ARGUMENT, "there is no GPU ", number, ": this machine has ",
                count);
  }
  PIPIT_TRY(driver_.check(driver_.cuDeviceGet(&device_, number), "opening the GPU", error));
  int major = 0, minor = 0, integrated = 0;
  for (const auto& [value, attribute] :
       {std::pair{&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
        {&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR},
        {&integrated, CU_DEVICE_ATTRIBUTE_INTEGRATED},
        {&gpu_.multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT}}) {
    PIPIT_TRY(driver_.check(driver_.cuDeviceGetAttribute(value, attribute, device_),
                            "examining the GPU", error));
  }
  gpu_.architecture = 10 * major + minor;
  gpu_.is_integrated = integrated != 0;
  if (gpu_.architecture >= 80) return PIPIT_OK;
  return fail(error, PIPIT_UNSUPPORTED, "the GPU is sm_", gpu_.architecture,
              ", and Pipit needs sm_80 or later");
}

pipit_status CudaContext::open(const pipit_cuda_options& options, pipit_error* error) {
  if (options.stream == CU_STREAM_LEGACY) {
    return fail(error, PIPIT_INVALID_ARGUMENT, "the legacy default stream cannot record a graph");
  }
  if (options.stream == CU_STREAM_PER_THREAD)
    return fail(error, PIPIT_INVALID_ARGUMENT,
                "the per-thread default stream is another on each thread; create one");
  PIPIT_TRY(driver_.load(error));
  PIPIT_TRY(open_device(options.device, error));
  PIPIT_TRY(cudnn_.load(error));
  PIPIT_TRY(cublas_.load(error));
  // The primary context is the one that the CUDA runtime uses, so pointers and streams are shared.
  PIPIT_TRY(driver_.check(driver_.cuDevicePrimaryCtxRetain(&primary_, device_), "opening the GPU",
                          error));
  const Turn turn(*this);
  PIPIT_TRY(take_failure(error));
  stream_ = static_cast<CUstream>(options.stream);
  if (stream_ != nullptr) return PIPIT_OK;
  PIPIT_TRY(driver_.check(driver_.cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING),
                          "creating a stream", error));
  owns_stream_ = true;
  return PIPIT_OK;
}

pipit_status CudaContext::open_described(const Gpu& gpu, cudnnBackendDescriptorType_t type,
                                         Descriptor::Name as_json, std::span<const char> json,
                                         const PlanTarget& target, pipit_error* error) {
  PIPIT_TRY(cudnn_.load(error));
  gpu_ = gpu;
  description_ = Descriptor(cudnn_, type);
  description_.set_all(as_json, CUDNN_TYPE_CHAR, json).finalize();
  described_target_ = target;
  described_target_.value = description_.get();
  return cudnn_.check(description_.status(), "reading the device's description", error);
}

uint64_t CudaContext::plan_stamp() const {
  // Goes up when kernels/cuda changes what a plan's key or route means.
  constexpr uint64_t plan_format = 1;
  const std::array<uint64_t, 4> facts{plan_format, cudnn_.cudnnGetVersion(),
                                      static_cast<uint64_t>(gpu_.architecture),
                                      static_cast<uint64_t>(gpu_.multiprocessors)};
  return hash_bytes(std::as_bytes(std::span(facts)));
}

pipit_status CudaContext::get_plan_target(PlanTarget& target, pipit_error* error) {
  if (description_) {
    target = described_target_;
    return PIPIT_OK;
  }
  cudnnHandle_t handle = nullptr;
  PIPIT_TRY(get_cudnn(handle, error));
  // Newer cuDNN calls these two deprecated, but the one in JetPack 6 has no other way.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  target = {.value = handle,
            .name = CUDNN_ATTR_OPERATIONGRAPH_HANDLE,
            .name_in_plan = CUDNN_ATTR_EXECUTION_PLAN_HANDLE};
#pragma GCC diagnostic pop
  return PIPIT_OK;
}

pipit_status CudaContext::get_cudnn(cudnnHandle_t& handle, pipit_error* error) {
  if (cudnn_handle_ == nullptr) {
    PIPIT_TRY(cudnn_.check(cudnn_.cudnnCreate(&handle), "starting", error));
    const cudnnStatus_t status = cudnn_.cudnnSetStream(handle, stream_);
    if (status != CUDNN_STATUS_SUCCESS) cudnn_.cudnnDestroy(handle);
    PIPIT_TRY(cudnn_.check(status, "taking the stream", error));
    cudnn_handle_ = handle;
    newest_handle_ = Handle::cudnn;
  }
  handle = cudnn_handle_;
  return PIPIT_OK;
}

pipit_status CudaContext::get_cublas(cublasHandle_t& handle, pipit_error* error) {
  if (cublas_handle_ == nullptr) {
    PIPIT_TRY(cublas_.check(cublas_.cublasCreate(&handle), "starting", error));
    cublasStatus_t status = cublas_.cublasSetStream(handle, stream_);
    if (status == CUBLAS_STATUS_SUCCESS)
      status = cublas_.cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
    if (status != CUBLAS_STATUS_SUCCESS) cublas_.cublasDestroy(handle);
    PIPIT_TRY(cublas_.check(status, "taking the stream", error));
    cublas_handle_ = handle;
    newest_handle_ = Handle::cublas;
  }
  handle = cublas_handle_;
  return PIPIT_OK;
}

pipit_status CudaContext::find_function(const void* image, const char* name, CUfunction& function,
                                        pipit_error* error) {
  if (module_ == nullptr)
    PIPIT_TRY(
        driver_.check(driver_.cuModuleLoadData(&module_, image), "loading Pipit's kernels", error));
  return driver_.check(driver_.cuModuleGetFunction(&function, module_, name), "loading a kernel",
                       error);
}

pipit_status CudaContext::launch(const Launch& launch, const void* argument,
                                 pipit_error* error) const {
  void* arguments = const_cast<void*>(argument);
  return driver_.check(
      driver_.cuLaunchKernel(launch.function, launch.grid[0], launch.grid[1], launch.grid[2],
                             launch.threads, 1, 1, 0, stream_, &arguments, nullptr),
      "launching a kernel", error);
}

pipit_status CudaContext::take_failure(pipit_error* error) {
  if (primary_ != nullptr) PIPIT_TRY(driver_.check(made_current_, "making the GPU current", error));
  if (offer_status_ != PIPIT_OK && error != nullptr) *error = offer_error_;
  return std::exchange(offer_status_, PIPIT_OK);
}

void CudaContext::run_tasks(int count, Task task, const void* closure) {
  for (int index = 0; index < count; ++index) task(closure, index);
}

void CudaContext::begin_turn() {
  pthread_mutex_lock(&turn_);
  if (primary_ != nullptr) made_current_ = driver_.cuCtxPushCurrent(primary_);
}

void CudaContext::end_turn() {
  CUcontext ours = nullptr;
  if (made_current_ == CUDA_SUCCESS) driver_.cuCtxPopCurrent(&ours);
  pthread_mutex_unlock(&turn_);
}

size_t CudaContext::executor_bytes() const { return sizeof(CudaExecutor); }

Executor* CudaContext::make_executor(void* memory) { return new (memory) CudaExecutor(*this); }

void CudaContext::destroy() { heap_destroy(this); }

}  // namespace pipit::cuda
