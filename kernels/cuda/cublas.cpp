// cuBLAS counts in columns, so it is asked for the transposed product, right operand first.
#include "kernels/cuda/cublas.h"

#include "kernels/cuda/tail.h"
#include "kernels/scalar/operation.h"

namespace pipit::cuda {
namespace {

constexpr size_t workspace_bytes = size_t{4} << 20;
/// One call takes one batch axis, and the others become a loop.
constexpr int64_t most_calls = 64;

struct Operand {
  cublasOperation_t operation = CUBLAS_OP_N;
  /// 0 if the matrices lie neither in rows nor in columns.
  int line_stride = 0;
  long long batch_stride = 0;
  cudaDataType type;

  explicit Operand(const Tensor& tensor)
      : type(tensor.type == DataType::f16 ? CUDA_R_16F : CUDA_R_32F) {
    const int row = tensor.rank - 2, column = tensor.rank - 1;
    const auto stride_of_lines = [&](int along, int across) {
      const int32_t stride =
          tensor.shape[across] > 1 ? tensor.strides[across] : tensor.shape[along];
      return (tensor.shape[along] == 1 || tensor.strides[along] == 1) &&
                     stride >= tensor.shape[along]
                 ? stride
                 : 0;
    };
    line_stride = stride_of_lines(column, row);
    if (line_stride == 0) {
      operation = CUBLAS_OP_T;
      line_stride = stride_of_lines(row, column);
    }
    if (tensor.rank > 2) batch_stride = tensor.strides[row - 1];
  }

  bool is_usable() const { return line_stride > 0 && batch_stride >= 0; }
};

class CublasStep {
 public:
  explicit CublasStep(const Step& step)
      : left_(step.inputs[0]), right_(step.inputs[1]), product_(step.output()) {
    const Operand output(product_);
    const bool narrows = product_.type == DataType::f16 && left_.type == DataType::f32;
    if (step.epilogue.empty() && output.is_usable() && output.operation == CUBLAS_OP_N && !narrows)
      return;
    product_ = dense_like(product_, DataType::f32, product_.rank - 1);
    tail_ = Tail(step, product_);
  }

  bool is_usable() const {
    return is_real(left_.type) && left_.type == right_.type && left_.elements() > 0 &&
           Operand(left_).is_usable() && Operand(right_).is_usable() && calls() <= most_calls;
  }
  size_t scratch_bytes() const { return tail_.scratch_bytes() + workspace_bytes; }

  pipit_status run(std::byte* scratch, CudaContext& context, pipit_error* error) {
    const Cublas& cublas = context.cublas();
    cublasHandle_t handle = nullptr;
    PIPIT_TRY(context.get_cublas(handle, error));
    PIPIT_TRY(cublas.check(
        cublas.cublasSetWorkspace(handle, scratch + tail_.scratch_bytes(), workspace_bytes),
        "taking its workspace", error));
    if (tail_) product_.data = scratch;
    const int rank = product_.rank;
    const Operand a(right_), b(left_), c(product_);
    const float one = 1, zero = 0;
    for (int32_t call = 0; call < calls(); ++call) {
      const Dims index = scalar::unravel(call, product_.shape, rank - 3);
      const auto start = [&](const Tensor& tensor) {
        return tensor.data +
               tensor.offset_of(index) * static_cast<ptrdiff_t>(element_bytes(tensor.type));
      };
      PIPIT_TRY(cublas.check(
          cublas.cublasGemmStridedBatchedEx(
              handle, a.operation, b.operation, product_.shape[rank - 1], product_.shape[rank - 2],
              left_.shape[rank - 1], &one, start(right_), a.type, a.line_stride, a.batch_stride,
              start(left_), b.type, b.line_stride, b.batch_stride, &zero, start(product_), c.type,
              c.line_stride, c.batch_stride, rank > 2 ? product_.shape[rank - 3] : 1,
              CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
          "multiplying", error));
    }
    return tail_.run(scratch, context, error);
  }

 private:
  int64_t calls() const { return product(product_.shape, product_.rank - 3); }

  Tensor left_, right_, product_;
  Tail tail_;
};

}  // namespace

constinit const Kernel cublas_kernel{
    .op = Op::matmul,
    .name = "cublas",
    .offer =
        [](const Step& step, DeviceContext& /*context*/) {
          const CublasStep planned(step);
          return planned.is_usable() ? Offer{Fit::can, sizeof planned, planned.scratch_bytes()}
                                     : Offer{};
        },
    .prepare =
        [](const Step& step, const KernelMemory& memory, DeviceContext& /*context*/,
           pipit_error* /*error*/) {
          new (memory.state) CublasStep(step);
          return PIPIT_OK;
        },
    .run =
        [](void* state, std::byte* scratch, DeviceContext& context, pipit_error* error) {
          return static_cast<CublasStep*>(state)->run(scratch, CudaContext::of(context), error);
        }};

}  // namespace pipit::cuda
