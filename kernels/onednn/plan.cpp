#include "kernels/onednn/plan.h"

#include <cstring>

#include "kernels/onednn/algorithms.h"

namespace pipit::onednn {
namespace {

int innermost_axis(const Tensor& tensor, Order order) {
  return order == Order::channels_last ? 1 : tensor.rank - 1;
}

Tensor with_dense_strides(const Tensor& tensor, Order order) {
  return with_dense_strides(tensor, innermost_axis(tensor, order));
}

Layout layout_in(const Tensor& dense, Order order) {
  if (order != Order::rows) return layout_of(dense);
  const int32_t columns = dense.shape[dense.rank - 1];
  return layout_of({.rank = 2,
                    .shape = {static_cast<int32_t>(dense.elements() / columns), columns},
                    .strides = {columns, 1}});
}

const_dnnl_memory_desc_t scratchpad_of(const PrimitiveDescription& description) {
  return dnnl_primitive_desc_query_md(description.get(), dnnl_query_scratchpad_md, 0);
}

bool append(const PostOps& post_ops, dnnl_alg_kind_t kind, float alpha = 0, float beta = 0) {
  return dnnl_post_ops_append_eltwise(post_ops.get(), kind, alpha, beta) == dnnl_success;
}

/// From real values to the steps of a grid, and back.
bool append_to_steps(const PostOps& post_ops, Grid grid) {
  return append(post_ops, dnnl_eltwise_linear, 1 / grid.scale, static_cast<float>(grid.zero_point));
}
bool append_from_steps(const PostOps& post_ops, Grid grid) {
  return append(post_ops, dnnl_eltwise_linear, grid.scale,
                -grid.scale * static_cast<float>(grid.zero_point));
}

}  // namespace

size_t Plan::reserve(size_t bytes) {
  const size_t offset = scratch_bytes;
  scratch_bytes += align_up(bytes);
  return offset;
}

Operand Plan::dense(const Tensor& tensor, Order order) {
  const Tensor wanted = with_dense_strides(tensor, order);
  if (has_strides_of(tensor, wanted)) return {wanted};
  const Operand staged{wanted, reserve(sizeof(float) * tensor.elements())};
  stagings.push_back({tensor, staged});
  return staged;
}

const_dnnl_memory_desc_t Plan::add(int slot, Layout layout, const Operand& operand) {
  Argument& argument = arguments[arguments.count++];
  argument = {slot, std::move(layout), operand};
  return argument.layout.get();
}

const_dnnl_memory_desc_t Plan::read(int slot, const Tensor& tensor, Order order) {
  const Operand operand = dense(tensor, order);
  return add(slot, layout_in(operand.tensor, order), operand);
}

const_dnnl_memory_desc_t Plan::pass(int slot, const Tensor& tensor) {
  return add(slot, layout_of(tensor), {tensor});
}

const_dnnl_memory_desc_t Plan::bias(int axis, bool as_vector) {
  const Stage& stage = step.epilogue[0];
  if (step.epilogue.empty() || attempt.most_stages == 0 || has_scaled_weights(step) ||
      stage.function != Function::add || !stage.operand.varies_only_along(axis) ||
      stage.operand.starts_at(step.output())) {
    return nullptr;
  }
  Tensor values = stage.operand;
  std::fill_n(values.shape.begin(), values.rank, 1);
  values.shape[axis] = stage.operand.shape[axis];
  if (as_vector) {
    values.rank = 1;
    values.shape = {stage.operand.shape[axis]};
    values.strides = {stage.operand.strides[axis]};
  }
  ++taken_stages;
  return read(DNNL_ARG_BIAS, values, Order::row_major);
}

const_dnnl_memory_desc_t Plan::first_operand(int slot, Order order) {
  const Tensor& operand = step.epilogue[0].operand;
  return read(slot, without_simple_broadcast(operand, innermost_axis(operand, order)), order);
}

bool Plan::is_summed_in_place(const Stage& stage) const {
  return attempt.is_bold && has_weights(step.op) && stage.function == Function::add &&
         stage.operand.starts_at(step.output()) && has_strides_of(stage.operand, step.output());
}

bool Plan::is_post_op(const Stage& stage) const {
  const bool has_bytes = takes_operand(stage.function) && stage.operand.grid;
  if (has_bytes) return stage.function == Function::add && !stage.swapped;
  return algorithm_of(stage) || (grid_of(stage) && has_scaled_weights(step));
}

// Every scale but the weights' is a post-op, which needs no memory of its own.
bool Plan::add_scales(const PostOps& post_ops) {
  const Tensor& given = step.inputs[2];
  const int axis = step.op == Op::matmul ? given.rank - 1 : 1;
  if (!given.varies_only_along(axis) || (given.shape[axis] > 1 && given.strides[axis] != 1))
    return false;
  Tensor scales = given;
  scales.rank = 1;
  scales.shape = {given.shape[axis]};
  scales.strides = {1};
  pass(DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS, scales);
  const int outputs = step.op == Op::matmul ? 1 << axis : (step.groups > 1 ? 3 : 1);
  if (step.inputs[0].grid.zero_point != 0) {
    pass(zero_point_slot, {.type = DataType::i32, .rank = 1, .shape = {1}, .strides = {1}});
    if (dnnl_primitive_attr_set_zero_points_mask(attribute.get(), DNNL_ARG_SRC, 0) != dnnl_success)
      return false;
  }
  return dnnl_primitive_attr_set_scales_mask(attribute.get(), DNNL_ARG_WEIGHTS, outputs) ==
             dnnl_success &&
         append(post_ops, dnnl_eltwise_linear, step.inputs[0].grid.scale);
}

bool Plan::append_post_op(const PostOps& post_ops, const Stage& stage, Order order) {
  if (const Grid grid = grid_of(stage)) {
    return append_to_steps(post_ops, grid) && append(post_ops, dnnl_eltwise_round) &&
           append(post_ops, dnnl_eltwise_clip, 0, 255) && append_from_steps(post_ops, grid);
  }
  const Algorithm algorithm = algorithm_of(stage);
  if (!takes_operand(stage.function))
    return append(post_ops, algorithm.kind, algorithm.alpha, algorithm.beta);
  const Grid grid = stage.operand.grid;
  if (!result.scratch_offset && is_summed_in_place(stage)) {
    return dnnl_post_ops_append_sum(post_ops.get(), grid ? grid.scale : 1, grid.zero_point,
                                    dnnl_data_type_undef) == dnnl_success;
  }
  if (grid && !append(post_ops, dnnl_eltwise_linear, 1 / grid.scale)) return false;
  const int slot =
      DNNL_ARG_ATTR_MULTIPLE_POST_OP(dnnl_post_ops_len(post_ops.get())) | DNNL_ARG_SRC_1;
  const Tensor operand =
      without_simple_broadcast(stage.operand, innermost_axis(stage.operand, order));
  return dnnl_post_ops_append_binary(post_ops.get(), algorithm.kind, read(slot, operand, order)) ==
             dnnl_success &&
         (!grid || append_from_steps(post_ops, grid));
}

bool Plan::make_attribute() {
  attribute = asking_for_scratchpad();
  // Or an environment variable could lower the precision.
  return dnnl_primitive_attr_set_fpmath_mode(
             attribute.get(),
             step.may_use_bf16 ? dnnl_fpmath_mode_bf16 : dnnl_fpmath_mode_strict) == dnnl_success;
}

size_t Plan::hand_over(int slot, const_dnnl_memory_desc_t layout, std::optional<size_t> offset) {
  Layout own;
  dnnl_memory_desc_clone(Out(own), layout);
  const size_t place = offset ? *offset : reserve(dnnl_memory_desc_get_size(layout));
  add(slot, std::move(own), {.scratch_offset = place});
  return place;
}

const_dnnl_memory_desc_t Plan::write(Order order, const Tensor* shaped_as, int slot) {
  int last_post_op = taken_stages;
  while (last_post_op < std::min(step.epilogue.size(), attempt.most_stages) &&
         is_post_op(step.epilogue[last_post_op])) {
    ++last_post_op;
  }
  // A primitive may write its output before it reads an operand that lies there, except in a sum.
  bool clobbers_operand = false;
  for (int index = 0; index < step.epilogue.size(); ++index) {
    const Stage& stage = step.epilogue[index];
    clobbers_operand |= takes_operand(stage.function) && stage.operand.starts_at(step.output()) &&
                        (index >= last_post_op || !is_summed_in_place(stage));
  }
  result = {with_dense_strides(step.output(), order)};
  if (clobbers_operand || !has_strides_of(step.output(), result.tensor)) {
    result.scratch_offset = reserve(sizeof(float) * step.output().elements());
  }

  PostOps post_ops;
  dnnl_post_ops_create(Out(post_ops));
  if (!make_attribute() || (has_scaled_weights(step) && !add_scales(post_ops))) return nullptr;
  for (; taken_stages < last_post_op; ++taken_stages) {
    if (!append_post_op(post_ops, step.epilogue[taken_stages], order)) return nullptr;
  }
  if (step.output().grid && !append_to_steps(post_ops, step.output().grid)) return nullptr;
  if (dnnl_primitive_attr_set_post_ops(attribute.get(), post_ops.get()) != dnnl_success)
    return nullptr;
  return add(slot, layout_in(shaped_as != nullptr ? *shaped_as : result.tensor, order), result);
}

const_dnnl_memory_desc_t Plan::pack(const Tensor& tensor) {
  weights = tensor;
  any_weights_ = any_layout_of(tensor);
  return any_weights_.get();
}

bool Plan::add_weights(const Tensor& plain) {
  const Layout source = layout_of(plain);
  Layout packed;
  dnnl_memory_desc_clone(Out(packed),
                         dnnl_primitive_desc_query_md(description.get(), dnnl_query_weights_md, 0));
  // A reorder that packs once has no scratch yet, and stays on one thread. Others get none.
  const Attribute mode = packs_once() ? nullptr : asking_for_scratchpad();
  dnnl_reorder_primitive_desc_create(Out(weights_reorder), source.get(), engine, packed.get(),
                                     engine, mode.get());
  if (!weights_reorder || dnnl_memory_desc_get_size(scratchpad_of(weights_reorder)) > 0)
    return false;
  Operand operand;
  if (packs_once()) {
    packed_bytes = dnnl_memory_desc_get_size(packed.get());
    packed_format = conversion_key(source.get(), packed.get());
  } else {
    operand.scratch_offset = reserve(dnnl_memory_desc_get_size(packed.get()));
  }
  add(DNNL_ARG_WEIGHTS, std::move(packed), operand);
  return true;
}

bool Plan::complete(bool may_be_slow) {
  // What runs around a primitive is for f32 only.
  if (!description || (has_scaled_weights(step) && (has_tail() || !stagings.empty()))) return false;
  // The second is the reorders' word for reference code.
  for (const char* slow : {"ref", "simple:any"}) {
    if (!may_be_slow && std::strstr(implementation_of(description), slow) != nullptr) return false;
  }
  if (weights && !add_weights(*weights)) return false;
  const auto* const scratchpad = scratchpad_of(description);
  if (dnnl_memory_desc_get_size(scratchpad) > 0) hand_over(DNNL_ARG_SCRATCHPAD, scratchpad);
  return true;
}

}  // namespace pipit::onednn
