// NVIDIA's libraries, opened at run time so that one binary works with or without them. Nothing
// here is newer than CUDA 12.6 and cuDNN 9.3, which JetPack 6 has.
#pragma once

#include <cublas_v2.h>
#include <cuda.h>
#include <cudnn.h>

#include "pipit/pipit.h"

// clang-format off
#define PIPIT_DRIVER_FUNCTIONS(X) \
  X(cuInit) X(cuDriverGetVersion) X(cuGetErrorString) \
  X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetAttribute) \
  X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease) X(cuCtxPushCurrent) X(cuCtxPopCurrent) \
  X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamSynchronize) \
  X(cuStreamBeginCapture) X(cuStreamEndCapture) X(cuGraphDestroy) \
  X(cuGraphInstantiateWithFlags) X(cuGraphLaunch) X(cuGraphExecDestroy) \
  X(cuMemAlloc) X(cuMemFree) X(cuMemHostAlloc) X(cuMemFreeHost) X(cuMemHostGetDevicePointer) \
  X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemsetD8Async) \
  X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) X(cuLaunchKernel)

#define PIPIT_CUDNN_FUNCTIONS(X) \
  X(cudnnGetVersion) X(cudnnGetErrorString) X(cudnnCreate) X(cudnnDestroy) X(cudnnSetStream) \
  X(cudnnBackendCreateDescriptor) X(cudnnBackendDestroyDescriptor) X(cudnnBackendFinalize) \
  X(cudnnBackendSetAttribute) X(cudnnBackendGetAttribute) X(cudnnBackendExecute)

#define PIPIT_CUBLAS_FUNCTIONS(X) \
  X(cublasCreate) X(cublasDestroy) X(cublasSetStream) X(cublasSetWorkspace) X(cublasSetMathMode) \
  X(cublasGetStatusString)
// clang-format on

namespace pipit::cuda {

/// A handle from dlopen.
class SharedLibrary {
 public:
  SharedLibrary() = default;
  SharedLibrary(const SharedLibrary&) = delete;
  SharedLibrary& operator=(const SharedLibrary&) = delete;
  ~SharedLibrary();

 protected:
  pipit_status open(const char* title, const char* file, pipit_error* error);

  template <class Function>
  void find(const char* name, Function*& function) {
    function = reinterpret_cast<Function*>(find_symbol(name));
  }
  pipit_status check_symbols(pipit_error* error) const;

 private:
  void* find_symbol(const char* name);

  void* handle_ = nullptr;
  const char* title_ = "";
  const char* missing_symbol_ = nullptr;
};

// NOLINTBEGIN(bugprone-macro-parentheses,readability-identifier-naming): members named as NVIDIA's
#define PIPIT_DECLARE(name) decltype(&::name) name = nullptr;

struct Driver : SharedLibrary {
  PIPIT_DRIVER_FUNCTIONS(PIPIT_DECLARE)
  pipit_status load(pipit_error* error);
  pipit_status check(CUresult result, const char* doing, pipit_error* error) const;
};

struct Cudnn : SharedLibrary {
  PIPIT_CUDNN_FUNCTIONS(PIPIT_DECLARE)
  pipit_status load(pipit_error* error);
  pipit_status check(cudnnStatus_t status, const char* doing, pipit_error* error) const;
};

struct Cublas : SharedLibrary {
  PIPIT_CUBLAS_FUNCTIONS(PIPIT_DECLARE)
  // The header overloads this one, so its type is spelt out.
  cublasStatus_t (*cublasGemmStridedBatchedEx)(cublasHandle_t, cublasOperation_t, cublasOperation_t,
                                               int, int, int, const void*, const void*,
                                               cudaDataType, int, long long, const void*,
                                               cudaDataType, int, long long, const void*, void*,
                                               cudaDataType, int, long long, int,
                                               cublasComputeType_t, cublasGemmAlgo_t) = nullptr;
  pipit_status load(pipit_error* error);
  pipit_status check(cublasStatus_t status, const char* doing, pipit_error* error) const;
};

#undef PIPIT_DECLARE
// NOLINTEND(bugprone-macro-parentheses,readability-identifier-naming)

}  // namespace pipit::cuda
