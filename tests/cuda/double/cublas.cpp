#include <cublas_v2.h>

#include "tests/cuda/double/recorder.h"

using namespace pipit::stand_in;

struct cublasContext {  // NOLINT(readability-identifier-naming): what NVIDIA's handle points to
  cudaStream_t stream = nullptr;
  bool has_workspace = false;
};

namespace {

cublasStatus_t enter(const char* call) {
  return recorder().enter(call) ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INTERNAL_ERROR;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the names in NVIDIA's header
const char* cublasGetStatusString(cublasStatus_t /*status*/) { return "the double was told to"; }

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  recorder().expect_no_capture(__func__);
  const cublasStatus_t status = enter("cublasCreate");
  if (status == CUBLAS_STATUS_SUCCESS)
    recorder().note_created(*handle = new cublasContext, "cublasCreate");
  return status;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  if (handle->has_workspace) recorder().expect_finished(__func__);
  recorder().note_released(handle, "cublasDestroy", "cublasCreate");
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  *handle = {stream};
  return enter(__func__);
}

cublasStatus_t cublasSetMathMode(cublasHandle_t /*handle*/, cublasMath_t mode) {
  expect((mode & CUBLAS_TF32_TENSOR_OP_MATH) == 0, "TF32 stays off");
  return enter(__func__);
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, size_t bytes) {
  expect(reinterpret_cast<uintptr_t>(workspace) % 256 == 0, "cuBLAS's workspace is aligned");
  recorder().expect_on_device(workspace, bytes);
  handle->has_workspace = true;
  return enter(__func__);
}

cublasStatus_t cublasGemmStridedBatchedEx(
    cublasHandle_t handle, cublasOperation_t form_a, cublasOperation_t form_b, int m, int n, int k,
    const void* alpha, const void* a, cudaDataType type_a, int line_a, long long step_a,
    const void* b, cudaDataType type_b, int line_b, long long step_b, const void* beta, void* c,
    cudaDataType type_c, int line_c, long long step_c, int batch, cublasComputeType_t compute,
    cublasGemmAlgo_t /*algorithm*/) {
  const bool plain_a = form_a == CUBLAS_OP_N, plain_b = form_b == CUBLAS_OP_N,
             is_half = type_a == CUDA_R_16F;
  expect(handle->has_workspace && compute == CUBLAS_COMPUTE_32F &&
             *static_cast<const float*>(alpha) == 1 && *static_cast<const float*>(beta) == 0,
         "a product is summed in f32, in our workspace");
  expect(type_a == type_b && (is_half || type_c == CUDA_R_32F), "cuBLAS has this mix of types");
  expect(line_a >= (plain_a ? m : k) && line_b >= (plain_b ? k : n) && line_c >= m,
         "leading dimensions hold their lines");
  if (const cublasStatus_t status = enter(__func__); status != CUBLAS_STATUS_SUCCESS) return status;
  recorder().submit(handle->stream, [=] {
    for (int64_t at = 0; at < int64_t{batch} * m * n; ++at) {
      const int64_t row = at % m, column = at / m % n, matrix = at / m / n;
      double sum = 0;
      for (int64_t i = 0; i < k; ++i) {
        sum += load_real(a, is_half,
                         matrix * step_a + (plain_a ? row + i * line_a : i + row * line_a)) *
               load_real(b, is_half,
                         matrix * step_b + (plain_b ? i + column * line_b : column + i * line_b));
      }
      store_real(c, type_c == CUDA_R_16F, matrix * step_c + row + column * line_c,
                 static_cast<float>(sum));
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
