#include "platforms/cuda/libraries.h"

#include <dlfcn.h>

#include "runtime/error.h"

// Two steps, so that the headers' macros turn a name into its versioned symbol first.
#define PIPIT_QUOTE_EXPANDED(text) #text
#define PIPIT_QUOTE(text) PIPIT_QUOTE_EXPANDED(text)
#define PIPIT_FIND(name) find(PIPIT_QUOTE(name), name);

namespace pipit::cuda {

SharedLibrary::~SharedLibrary() {
  if (handle_ != nullptr) dlclose(handle_);
}

pipit_status SharedLibrary::open(const char* title, const char* file, pipit_error* error) {
  title_ = title;
  // These libraries start threads of their own, so their code must stay mapped.
  handle_ = dlopen(file, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
  return handle_ != nullptr ? PIPIT_OK
                            : fail(error, PIPIT_UNSUPPORTED, title, " is missing: ", dlerror());
}

void* SharedLibrary::find_symbol(const char* name) {
  void* const symbol = dlsym(handle_, name);
  if (symbol == nullptr) missing_symbol_ = name;
  return symbol;
}

pipit_status SharedLibrary::check_symbols(pipit_error* error) const {
  if (missing_symbol_ == nullptr) return PIPIT_OK;
  return fail(error, PIPIT_UNSUPPORTED, title_, " is too old: it lacks ", missing_symbol_);
}

pipit_status Driver::load(pipit_error* error) {
  PIPIT_TRY(open("no GPU can be used, as the NVIDIA driver", "libcuda.so.1", error));
  PIPIT_DRIVER_FUNCTIONS(PIPIT_FIND)
  PIPIT_TRY(check_symbols(error));
  PIPIT_TRY(check(cuInit(0), "finding a GPU", error));
  int version = 0;
  PIPIT_TRY(check(cuDriverGetVersion(&version), "asking for its version", error));
  if (version / 1000 >= CUDA_VERSION / 1000) return PIPIT_OK;
  return fail(error, PIPIT_UNSUPPORTED, "Pipit was built with the CUDA ", CUDA_VERSION / 1000, ".",
              CUDA_VERSION % 1000 / 10, " toolkit, but the driver supports CUDA ", version / 1000,
              ".", version % 1000 / 10, "; build with a CUDA ", version / 1000,
              " toolkit, or update the driver");
}

pipit_status Driver::check(CUresult result, const char* doing, pipit_error* error) const {
  if (result == CUDA_SUCCESS) return PIPIT_OK;
  const char* cause = nullptr;
  cuGetErrorString(result, &cause);
  return fail(error, result == CUDA_ERROR_OUT_OF_MEMORY ? PIPIT_OUT_OF_MEMORY : PIPIT_SYSTEM_ERROR,
              "CUDA failed while ", doing, ": ", cause != nullptr ? cause : "unknown cause",
              " (error ", static_cast<int>(result), ")");
}

pipit_status Cudnn::load(pipit_error* error) {
  PIPIT_TRY(open("cuDNN", "libcudnn.so.9", error));
  PIPIT_CUDNN_FUNCTIONS(PIPIT_FIND)
  PIPIT_TRY(check_symbols(error));
  const size_t version = cudnnGetVersion();
  if (version >= 90300) return PIPIT_OK;
  return fail(error, PIPIT_UNSUPPORTED, "cuDNN ", version / 10000, ".", version % 10000 / 100,
              " is too old: Pipit needs 9.3");
}

pipit_status Cudnn::check(cudnnStatus_t status, const char* doing, pipit_error* error) const {
  if (status == CUDNN_STATUS_SUCCESS) return PIPIT_OK;
  const bool lacks_memory = status == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED ||
                            status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED;
  return fail(error, lacks_memory ? PIPIT_OUT_OF_MEMORY : PIPIT_SYSTEM_ERROR, "cuDNN failed while ",
              doing, ": ", cudnnGetErrorString(status));
}

pipit_status Cublas::load(pipit_error* error) {
  PIPIT_TRY(open("cuBLAS", "libcublas.so." PIPIT_QUOTE(CUBLAS_VER_MAJOR), error));
  PIPIT_CUBLAS_FUNCTIONS(PIPIT_FIND)
  PIPIT_FIND(cublasGemmStridedBatchedEx)
  return check_symbols(error);
}

pipit_status Cublas::check(cublasStatus_t status, const char* doing, pipit_error* error) const {
  if (status == CUBLAS_STATUS_SUCCESS) return PIPIT_OK;
  return fail(error,
              status == CUBLAS_STATUS_ALLOC_FAILED ? PIPIT_OUT_OF_MEMORY : PIPIT_SYSTEM_ERROR,
              "cuBLAS failed while ", doing, ": ", cublasGetStatusString(status));
}

}  // namespace pipit::cuda
