#pragma once

#include <pthread.h>

#include "platforms/cpu/instruction_set.h"
#include "platforms/cuda/plan_store.h"
#include "runtime/context.h"

namespace pipit::cuda {

struct Gpu {
  /// 87 for sm_87.
  int architecture = 0;
  int multiprocessors = 0;
  /// Shares its memory with the host, as a Jetson's does.
  bool is_integrated = false;
};

/// What a running instance lends to its kernels. Both are device addresses.
struct Signals {
  static constexpr int counter_count = 1024;
  /// Set to 1 by a kernel that meets an index out of range.
  uint32_t* failure = nullptr;
  /// Zero between kernels, for blocks that must find out which of them finishes last.
  uint32_t* counters = nullptr;
};

struct Launch {
  CUfunction function = nullptr;
  std::array<unsigned, 3> grid{1, 1, 1};
  unsigned threads = 1;
};

/// One GPU's stream, handles, plans and code. A turn makes the GPU current on the calling thread,
/// and then restores the caller's.
class CudaContext final : public DeviceContext {
 public:
  CudaContext() : DeviceContext(Kind::cuda) {}
  ~CudaContext();

  /// `context` is of kind cuda.
  static CudaContext& of(DeviceContext& context) { return static_cast<CudaContext&>(context); }

  pipit_status open(const pipit_cuda_options& options, pipit_error* error);
  /// For a GPU that is not there: kernels can make offers, and nothing more. `target` names the
  /// attributes that take cuDNN's description of a device, which is made from `json`.
  pipit_status open_described(const Gpu& gpu, cudnnBackendDescriptorType_t type,
                              Descriptor::Name as_json, std::span<const char> json,
                              const PlanTarget& target, pipit_error* error);

  const Gpu& gpu() const { return gpu_; }
  const Driver& driver() const { return driver_; }
  const Cudnn& cudnn() const { return cudnn_; }
  CUstream stream() const { return stream_; }
  PlanStore& plans() { return plans_; }
  uint64_t plan_stamp() const;

  /// These make their handle on first use, bound to the stream.
  pipit_status get_plan_target(PlanTarget& target, pipit_error* error);
  pipit_status get_cudnn(cudnnHandle_t& handle, pipit_error* error);
  pipit_status get_cublas(cublasHandle_t& handle, pipit_error* error);
  const Cublas& cublas() const { return cublas_; }

  /// `image` is the fatbin of kernels/cuda, which is loaded on first use.
  pipit_status find_function(const void* image, const char* name, CUfunction& function,
                             pipit_error* error);
  /// Queues a kernel whose one parameter is `argument`.
  pipit_status launch(const Launch& launch, const void* argument, pipit_error* error) const;

  Signals signals;

  /// Where a kernel's offer, which returns no status, describes a failure.
  pipit_error* offer_error() { return &offer_error_; }
  void note_offer_status(pipit_status status) { offer_status_ = status; }
  pipit_status take_failure(pipit_error* error) override;

  int threads() const override { return 1; }
  InstructionSet instruction_set() const override { return host_instructions_; }
  void run_tasks(int count, Task task, const void* closure) override;
  bool is_in_task() const override { return false; }
  void begin_turn() override;
  void end_turn() override;
  size_t executor_bytes() const override;
  Executor* make_executor(void* memory) override;
  void destroy() override;

 private:
  enum class Handle { cudnn, cublas };

  pipit_status open_device(int number, pipit_error* error);
  void release_handles();

  Driver driver_;
  Cudnn cudnn_;
  Cublas cublas_;
  Gpu gpu_;
  /// For frames that the host converts.
  InstructionSet host_instructions_ = find_instruction_set();
  pthread_mutex_t turn_ = PTHREAD_MUTEX_INITIALIZER;

  CUdevice device_ = 0;
  CUcontext primary_ = nullptr;
  CUresult made_current_ = CUDA_ERROR_INVALID_CONTEXT;
  CUstream stream_ = nullptr;
  bool owns_stream_ = false;
  CUmodule module_ = nullptr;
  cudnnHandle_t cudnn_handle_ = nullptr;
  cublasHandle_t cublas_handle_ = nullptr;
  Handle newest_handle_ = Handle::cudnn;

  Descriptor description_;
  PlanTarget described_target_;
  PlanStore plans_;
  pipit_status offer_status_ = PIPIT_OK;
  pipit_error offer_error_{};
};

}  // namespace pipit::cuda
