#include "schema/decode.h"

#include <algorithm>

namespace pipit {
namespace {

Activation decode_activation(const fb::Activation& activation) {
  return {activation.function(), activation.alpha(), activation.beta()};
}

Attributes decode_attributes(const fb::Step& step) {
  Attributes result{.groups = step.groups(),
                    .axis = step.axis(),
                    .axes = step.axes(),
                    .reduction = step.reduction(),
                    .count_padding = step.count_padding(),
                    .epsilon = step.epsilon(),
                    .interpolation = step.interpolation(),
                    .border = step.border(),
                    .align_corners = step.align_corners(),
                    .gate_limit = step.gate_limit(),
                    .reset_after_product = step.reset_after_product(),
                    .may_use_bf16 = step.may_use_bf16()};
  for (int i = 0; i < size_of(step.window()); ++i) {
    const fb::WindowAxis& axis = *step.window()->Get(i);
    result.window.push_back(
        {axis.size(), axis.stride(), axis.dilation(), axis.pad_begin(), axis.pad_end()});
  }
  for (int i = 0; i < size_of(step.activations()); ++i) {
    result.activations.push_back(decode_activation(*step.activations()->Get(i)));
  }
  return result;
}

}  // namespace

bool is_decodable(const fb::Tensor& tensor) {
  return tensor.shape()->size() <= max_rank && tensor.strides()->size() == tensor.shape()->size() &&
         tensor.storage() <= Storage::MAX;
}

bool is_decodable(const fb::Program& program, const fb::Step& step) {
  const auto exists = [&](int32_t index) {
    return index >= 0 && index < size_of(program.tensors());
  };
  for (int i = 0; i < size_of(step.epilogue()); ++i) {
    const fb::Stage& stage = *step.epilogue()->Get(i);
    if (takes_operand(stage.activation()->function()) && !exists(stage.operand())) return false;
  }
  const auto all_exist = [&](const flatbuffers::Vector<int32_t>* indices) {
    return indices == nullptr || std::all_of(indices->begin(), indices->end(), exists);
  };
  const bool has_whole_form = size_of(step.inputs()) == Int8Form::weights &&
                              size_of(step.int8_inputs()) == Int8Form::end - Int8Form::weights;
  return (step.int8_inputs() == nullptr || has_whole_form) &&
         size_of(step.inputs()) <= max_inputs && size_of(step.outputs()) <= max_outputs &&
         size_of(step.epilogue()) <= max_stages && size_of(step.window()) <= max_spatial_rank &&
         size_of(step.activations()) <= decltype(Step::activations)::capacity &&
         all_exist(step.inputs()) && all_exist(step.int8_inputs()) && all_exist(step.outputs()) &&
         (step.result_name() == nullptr || exists(step.result()));
}

Tensor decode_tensor(const fb::Program& program, int index, const Regions& regions) {
  const fb::Tensor& tensor = *program.tensors()->Get(index);
  std::byte* const region = regions[tensor.storage()];
  Tensor result{.data = region == nullptr ? nullptr : region + tensor.offset(),
                .offset = tensor.offset(),
                .type = tensor.type(),
                .storage = tensor.storage(),
                .rank = size_of(tensor.shape()),
                .grid = {tensor.scale(), tensor.zero_point()}};
  std::copy(tensor.shape()->begin(), tensor.shape()->end(), result.shape.begin());
  std::copy(tensor.strides()->begin(), tensor.strides()->end(), result.strides.begin());
  return result;
}

Step decode_step(const fb::Program& program, const fb::Step& step, const Regions& regions) {
  Step result{decode_attributes(step), step.op()};
  for (const auto* const indices : {step.inputs(), step.int8_inputs()}) {
    for (int i = 0; i < size_of(indices); ++i)
      result.inputs.push_back(decode_tensor(program, indices->Get(i), regions));
  }
  if (const fb::Quantization* const grid = step.int8_grid())
    result.int8_grid = {grid->scale(), grid->zero_point()};
  for (const int32_t index : *step.outputs()) {
    result.outputs.push_back(decode_tensor(program, index, regions));
  }
  for (int i = 0; i < size_of(step.epilogue()); ++i) {
    const fb::Stage& entry = *step.epilogue()->Get(i);
    Stage stage{decode_activation(*entry.activation()), entry.swapped()};
    if (takes_operand(stage.function)) {
      stage.operand = decode_tensor(program, entry.operand(), regions);
    }
    result.epilogue.push_back(stage);
  }
  return result;
}

}  // namespace pipit
