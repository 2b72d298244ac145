#pragma once

#include "platforms/cuda/descriptor.h"
#include "schema/step.h"

namespace pipit::cuda {

/// The unique ids by which a graph names a step's tensors. Stage n's operand has first_operand + n.
enum Uid : int64_t {
  input_uid = 1,
  weights_uid = 2,
  output_uid = 3,
  first_operand_uid = 4,
  first_virtual_uid = 100
};

constexpr bool is_in_int8(const Step& step) { return step.inputs[0].type == DataType::i8; }

/// Whether cuDNN has a pointwise operation with the meaning of `stage`.
bool has_pointwise_mode(const Stage& stage);

/// A convolution with its whole epilogue, or a pool, described to cuDNN. Its tensors have two or
/// three spatial axes.
class CudnnGraph {
 public:
  CudnnGraph(const Step& step, const Cudnn& cudnn, const PlanTarget& target);

  /// Failed if cuDNN rejects the description.
  const Descriptor& descriptor() const { return graph_; }

 private:
  Descriptor& make(cudnnBackendDescriptorType_t type);
  const Descriptor& describe(const Tensor& tensor, int64_t uid);
  const Descriptor& result_of_stage(int count);
  void add_convolution(const Descriptor& result);
  void add_pool(const Descriptor& result);
  void add_stage(int index, const Descriptor& input, const Descriptor& result);
  void add_operation(Descriptor& operation);

  const Step& step_;
  const Cudnn& cudnn_;
  InlineList<Descriptor, 5 + 4 * max_stages> parts_;
  InlineList<cudnnBackendDescriptor_t, 1 + max_stages> operations_;
  bool is_valid_ = true;
  Descriptor graph_;
};

}  // namespace pipit::cuda
