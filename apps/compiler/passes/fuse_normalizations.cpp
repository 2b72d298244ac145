#include "apps/compiler/graph/arithmetic.h"
#include "apps/compiler/graph/layers.h"
#include "apps/compiler/passes/match.h"
#include "apps/compiler/passes/passes.h"

namespace pipit::compiler {
namespace {

using enum Function;

const Node* mean_behind(const Value& value) {
  const Node* node = value ? made_by(before_broadcast(value), Op::reduce) : nullptr;
  return node != nullptr && node->attributes.reduction == Reduction::mean ? node : nullptr;
}

Value squared_in(const Value& value) {
  const Value factor = operand_of(value, multiply);
  return factor && factor == argument_of(value, {multiply}) ? factor : argument_of(value, {square});
}

// d / sqrt(mean(d * d) + epsilon), where d is x - mean(x) or, for the RMS form, anything.
Value fuse_normalization(const Node& node) {
  const Value shifted = argument_of(before_broadcast(operand_of(node.output(), divide)), {sqrt});
  const Node* variance = mean_behind(argument_of(shifted, {add}));
  if (variance == nullptr || node.output().type() != DataType::f32) return {};
  const auto epsilon = uniform_value(operand_of(shifted, add));
  const Value& deviation = node.inputs[0];
  if (!epsilon || squared_in(variance->inputs[0]) != deviation) return {};

  const uint32_t axes = variance->attributes.axes;
  const Node* mean = mean_behind(operand_of(deviation, subtract));
  const bool is_centred = mean != nullptr && mean->attributes.axes == axes &&
                          mean->inputs[0] == argument_of(deviation, {subtract});
  const Value x = is_centred ? mean->inputs[0] : deviation;
  absorb_between(x, node.output());
  return real_layer(is_centred ? Op::normalize : Op::rms_normalize, {x}, x.shape(),
                    {.axes = axes, .epsilon = static_cast<float>(*epsilon)});
}

}  // namespace

void fuse_normalizations(Graph& graph) { graph.rewrite(fuse_normalization); }

}  // namespace pipit::compiler
