#include "kernels/cuda/tail.h"

#include "schema/simplify.h"

namespace pipit::cuda {

Tail::Tail(const Step& step, const Tensor& product) {
  step_.op = Op::elementwise;
  step_.inputs.push_back(product);
  step_.outputs = step.outputs;
  step_.epilogue = step.epilogue;
  step_ = simplified(step_);
}

size_t Tail::scratch_bytes() const {
  return *this ? align_up(step_.inputs[0].elements() * element_bytes(step_.inputs[0].type), 256)
               : 0;
}

pipit_status Tail::run(std::byte* scratch, CudaContext& context, pipit_error* error) {
  if (!*this) return PIPIT_OK;
  step_.inputs[0].data = scratch;
  OwnKernel kernel = plan_map(step_, context.gpu());
  if (kernel.name == nullptr) kernel = plan_plain(step_, context.gpu());
  PIPIT_TRY(kernel.load(context, error));
  return kernel.run(nullptr, context, error);
}

Tensor dense_like(Tensor tensor, DataType type, int innermost) {
  tensor = with_dense_strides(tensor, innermost);
  return {.type = type, .rank = tensor.rank, .shape = tensor.shape, .strides = tensor.strides};
}

}  // namespace pipit::cuda
