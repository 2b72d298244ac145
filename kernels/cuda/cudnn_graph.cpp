#include "kernels/cuda/cudnn_graph.h"

#include <algorithm>
#include <optional>

namespace pipit::cuda {
namespace {

using Numbers = InlineList<int64_t, max_rank>;

std::optional<cudnnPointwiseMode_t> mode_of(const Stage& stage) {
  using enum Function;
  if (stage.swapped) return std::nullopt;
  switch (stage.function) {
    case add: return CUDNN_POINTWISE_ADD;
    case subtract: return CUDNN_POINTWISE_SUB;
    case multiply: return CUDNN_POINTWISE_MUL;
    case relu:
    case leaky_relu: return CUDNN_POINTWISE_RELU_FWD;
    case clip:
      return stage.alpha == 0 && stage.beta > 0 ? std::optional(CUDNN_POINTWISE_RELU_FWD)
                                                : std::nullopt;
    case sigmoid: return CUDNN_POINTWISE_SIGMOID_FWD;
    case silu: return CUDNN_POINTWISE_SWISH_FWD;
    case gelu: return CUDNN_POINTWISE_GELU_FWD;
    default: return std::nullopt;
  }
}

cudnnDataType_t type_of(const Tensor& tensor) {
  if (tensor.type == DataType::i8) return CUDNN_DATA_INT8;
  return tensor.type == DataType::f16 ? CUDNN_DATA_HALF : CUDNN_DATA_FLOAT;
}

/// cuDNN knows a layout by its strides, so an axis of 1 gets the one that channels-last would have.
Numbers strides_of(const Tensor& tensor) {
  Numbers strides{tensor.rank};
  int64_t next = 1;
  for (int place = 0; place < tensor.rank; ++place) {
    const int axis = place == 0 ? 1 : (place == tensor.rank - 1 ? 0 : tensor.rank - place);
    strides[axis] = tensor.shape[axis] > 1 ? tensor.strides[axis] : next;
    next = strides[axis] * tensor.shape[axis];
  }
  return strides;
}

Numbers along_window(const Step& step, int32_t WindowAxis::* field) {
  Numbers numbers;
  for (const WindowAxis& axis : step.window) numbers.push_back(axis.*field);
  return numbers;
}

Descriptor& set_numbers(Descriptor& descriptor, Descriptor::Name name, const Numbers& numbers) {
  return descriptor.set_all(name, CUDNN_TYPE_INT64, std::span(numbers));
}

}  // namespace

bool has_pointwise_mode(const Stage& stage) { return mode_of(stage).has_value(); }

CudnnGraph::CudnnGraph(const Step& step, const Cudnn& cudnn, const PlanTarget& target)
    : step_(step), cudnn_(cudnn) {
  const Descriptor* result = &result_of_stage(0);
  if (step.op == Op::pool) {
    add_pool(*result);
  } else {
    add_convolution(*result);
  }
  for (int index = 0; index < step.epilogue.size(); ++index) {
    const Descriptor& input = *std::exchange(result, &result_of_stage(index + 1));
    add_stage(index, input, *result);
  }
  if (!is_valid_) return;
  graph_ = Descriptor(cudnn, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
  if (!target.is_for_heuristics) graph_.set(target.name, target.type, target.value);
  graph_
      .set_all<cudnnBackendDescriptor_t>(CUDNN_ATTR_OPERATIONGRAPH_OPS,
                                         CUDNN_TYPE_BACKEND_DESCRIPTOR, operations_)
      .finalize();
}

Descriptor& CudnnGraph::make(cudnnBackendDescriptorType_t type) {
  return parts_[parts_.count++] = Descriptor(cudnn_, type);
}

const Descriptor& CudnnGraph::describe(const Tensor& tensor, int64_t uid) {
  Numbers shape{tensor.rank};
  std::copy_n(tensor.shape.begin(), tensor.rank, shape.begin());
  const Numbers strides = strides_of(tensor);
  is_valid_ &= std::ranges::min(strides) > 0;
  const uint64_t offset = tensor.offset | 16U;  // regions are aligned to more
  Descriptor& descriptor = make(CUDNN_BACKEND_TENSOR_DESCRIPTOR);
  set_numbers(descriptor, CUDNN_ATTR_TENSOR_DIMENSIONS, shape);
  return set_numbers(descriptor, CUDNN_ATTR_TENSOR_STRIDES, strides)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, type_of(tensor))
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, uid)
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64,
           static_cast<int64_t>(offset & (~offset + 1)))
      .set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, uid >= first_virtual_uid)
      .finalize();
}

/// The tensor after `count` stages: the output, or else a virtual one in f32.
const Descriptor& CudnnGraph::result_of_stage(int count) {
  if (count == step_.epilogue.size()) return describe(step_.output(), output_uid);
  const Tensor& output = step_.output();
  return describe(with_dense_strides({.rank = output.rank, .shape = output.shape}, 1),
                  first_virtual_uid + count);
}

void CudnnGraph::add_operation(Descriptor& operation) {
  is_valid_ &= static_cast<bool>(operation.finalize());
  operations_.push_back(operation.get());
}

void CudnnGraph::add_convolution(const Descriptor& result) {
  Descriptor& window = make(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR);
  window
      .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE,
           is_in_int8(step_) ? CUDNN_DATA_INT32 : CUDNN_DATA_FLOAT)
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION)
      .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64, int64_t{step_.window.size()});
  set_numbers(window, CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES,
              along_window(step_, &WindowAxis::stride));
  set_numbers(window, CUDNN_ATTR_CONVOLUTION_DILATIONS, along_window(step_, &WindowAxis::dilation));
  set_numbers(window, CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS,
              along_window(step_, &WindowAxis::pad_begin));
  set_numbers(window, CUDNN_ATTR_CONVOLUTION_POST_PADDINGS,
              along_window(step_, &WindowAxis::pad_end))
      .finalize();

  const Descriptor &input = describe(step_.inputs[0], input_uid),
                   &weights = describe(step_.inputs[1], weights_uid);
  if (step_.op == Op::convolution) {
    add_operation(make(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR)
                      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, input)
                      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, weights)
                      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, result)
                      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, window)
                      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_TYPE_FLOAT, 1.0F)
                      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, CUDNN_TYPE_FLOAT, 0.0F));
  } else {
    add_operation(make(CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR)
                      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY, input)
                      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W, weights)
                      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, result)
                      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC, window)
                      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA, CUDNN_TYPE_FLOAT, 1.0F)
                      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA, CUDNN_TYPE_FLOAT, 0.0F));
  }
}

void CudnnGraph::add_pool(const Descriptor& result) {
  const bool is_max = step_.reduction == Reduction::maximum;
  const auto average = step_.count_padding ? CUDNN_RESAMPLE_AVGPOOL_INCLUDE_PADDING
                                           : CUDNN_RESAMPLE_AVGPOOL_EXCLUDE_PADDING;
  is_valid_ &= std::ranges::max(along_window(step_, &WindowAxis::dilation)) == 1;
  Descriptor& window = make(CUDNN_BACKEND_RESAMPLE_DESCRIPTOR);
  window
      .set(CUDNN_ATTR_RESAMPLE_MODE, CUDNN_TYPE_RESAMPLE_MODE,
           is_max ? CUDNN_RESAMPLE_MAXPOOL : average)
      .set(CUDNN_ATTR_RESAMPLE_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
      .set(CUDNN_ATTR_RESAMPLE_PADDING_MODE, CUDNN_TYPE_PADDING_MODE,
           is_max ? CUDNN_NEG_INF_PAD : CUDNN_ZERO_PAD)
      .set(CUDNN_ATTR_RESAMPLE_SPATIAL_DIMS, CUDNN_TYPE_INT64, int64_t{step_.window.size()});
  set_numbers(window, CUDNN_ATTR_RESAMPLE_WINDOW_DIMS, along_window(step_, &WindowAxis::size));
  set_numbers(window, CUDNN_ATTR_RESAMPLE_STRIDES, along_window(step_, &WindowAxis::stride));
  set_numbers(window, CUDNN_ATTR_RESAMPLE_PRE_PADDINGS,
              along_window(step_, &WindowAxis::pad_begin));
  set_numbers(window, CUDNN_ATTR_RESAMPLE_POST_PADDINGS, along_window(step_, &WindowAxis::pad_end))
      .finalize();
  const Descriptor& input = describe(step_.inputs[0], input_uid);
  add_operation(make(CUDNN_BACKEND_OPERATION_RESAMPLE_FWD_DESCRIPTOR)
                    .set(CUDNN_ATTR_OPERATION_RESAMPLE_FWD_XDESC, input)
                    .set(CUDNN_ATTR_OPERATION_RESAMPLE_FWD_YDESC, result)
                    .set(CUDNN_ATTR_OPERATION_RESAMPLE_FWD_DESC, window));
}

void CudnnGraph::add_stage(int index, const Descriptor& input, const Descriptor& result) {
  const Stage& stage = step_.epilogue[index];
  Descriptor& function = make(CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
  function
      .set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE,
           mode_of(stage).value_or(CUDNN_POINTWISE_IDENTITY))
      .set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT);
  if (stage.function == Function::clip)
    function.set(CUDNN_ATTR_POINTWISE_RELU_UPPER_CLIP, CUDNN_TYPE_FLOAT, stage.beta);
  if (stage.function == Function::leaky_relu)
    function.set(CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP_SLOPE, CUDNN_TYPE_FLOAT, stage.alpha);
  Descriptor& operation = make(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
  operation.set(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, function.finalize())
      .set(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, input)
      .set(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, result);
  if (takes_operand(stage.function)) {
    operation.set(CUDNN_ATTR_OPERATION_POINTWISE_BDESC,
                  describe(without_simple_broadcast(stage.operand, 1), first_operand_uid + index));
  }
  add_operation(operation);
}

}  // namespace pipit::cuda
