#include <cmath>

#include "apps/compiler/graph/arithmetic.h"
#include "apps/compiler/graph/emit.h"
#include "apps/compiler/graph/views.h"
#include "apps/compiler/passes/match.h"
#include "apps/compiler/passes/passes.h"

namespace pipit::compiler {
namespace {

using enum Function;

Value without_broadcast(const Value& constant) {
  return Value(constant.constant()->viewed(constant.constant()->layout.compact()));
}

/// The values of a constant that depends on `axis` alone, with extent 1 elsewhere; or null.
Value per_channel(const Value& operand, int axis) {
  if (!operand || operand.constant() == nullptr) return {};
  const Value values = without_broadcast(operand);
  return values.elements() == values.extent(axis) ? values : Value{};
}

// An infinite scale would turn a zero weight into NaN.
bool is_finite(const Value& constant) {
  return std::ranges::all_of(constant.constant()->values<float>(),
                             [](float x) { return std::isfinite(x); });
}

/// The step with constant weights that makes `value` for one reader, or null.
const Node* layer_behind(const Value& value) {
  const Node* node = value.is_private() ? made_by(value, Kind::step) : nullptr;
  return node != nullptr && has_weights(node->op) && node->inputs[1].constant() != nullptr
             ? node
             : nullptr;
}

Value fold_scale(const Node& node) {
  const auto* stage = only_stage(node.output());
  if (stage == nullptr || node.output().type() != DataType::f32) return {};
  const Node* layer = layer_behind(node.inputs[0]);
  if (layer == nullptr) return {};
  const int rank = node.output().rank(), channel_axis = layer->is(Op::matmul) ? rank - 1 : 1;
  const Value change = per_channel(stage->operand, channel_axis);
  const bool has_bias_only = layer->epilogue.size() == 1 && layer->epilogue[0].function == add;
  Value bias = has_bias_only ? per_channel(layer->epilogue[0].operand, channel_axis) : Value{};
  if (!change || (!bias && !layer->epilogue.empty())) return {};

  Node folded = clone(*layer);
  if (stage->function == multiply || stage->function == divide) {
    const Value scale = stage->function == multiply ? change : apply(reciprocal, change);
    if (!is_finite(scale)) return {};
    const Value& weights = layer->inputs[1];
    const Value scales = along_axis(scale, layer->is(Op::matmul) ? rank - 1 : 0, rank);
    folded.inputs[1] = broadcast(without_broadcast(weights) * scales, weights.shape());
    if (bias) bias = bias * scale;
  } else if (stage->function == add || stage->function == subtract) {
    bias = apply(stage->function, bias ? bias : scalar_of(0, DataType::f32), change);
  } else {
    return {};
  }
  if (bias) folded.epilogue = {{{add}, broadcast(bias, node.output().shape())}};
  absorb(*layer);
  return emit(folded)[0];
}

}  // namespace

void fold_scales(Graph& graph) { graph.rewrite(fold_scale); }

}  // namespace pipit::compiler
