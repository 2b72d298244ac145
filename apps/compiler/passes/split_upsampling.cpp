#include "apps/compiler/graph/emit.h"
#include "apps/compiler/graph/views.h"
#include "apps/compiler/passes/passes.h"

namespace pipit::compiler {
namespace {

bool tiles_its_output(const Node& node) {
  if (!node.is(Op::transposed_convolution) || node.attributes.groups > 1 ||
      node.attributes.window.size() != 2)
    return false;
  for (int axis = 2; const WindowAxis& window : node.attributes.window) {
    if (window.size != window.stride || window.dilation != 1 || window.pad_begin != 0 ||
        node.output().extent(axis) != node.inputs[0].extent(axis) * window.size) {
      return false;
    }
    ++axis;
  }
  return true;
}

bool is_per_channel_constant(const Value& operand) {
  return operand.constant() != nullptr && operand.constant()->as_tensor().varies_only_along(1);
}

// Each tap becomes a run of output channels, and a copy deals the runs out to their pixels.
Value split_taps(const Node& node) {
  const auto suits = [](const StageOf<Value>& stage) {
    return !stage.operand || is_per_channel_constant(stage.operand);
  };
  if (!tiles_its_output(node) || !std::ranges::all_of(node.epilogue, suits)) return {};
  const Value &x = node.inputs[0], &weights = node.inputs[1];
  const int64_t channels = weights.extent(0), down = weights.extent(2), across = weights.extent(3);
  const Shape shape = with_extent(x.shape(), 1, down * across * channels);

  Node pointwise{{.op = Op::convolution,
                  .attributes = {.window = {2}},
                  .outputs = {new_output(x.type(), shape)},
                  .epilogue = node.epilogue}};
  pointwise.inputs = {x, reshape(transpose(weights, {2, 3, 0, 1}), {shape[1], x.extent(1), 1, 1})};
  for (auto& stage : pointwise.epilogue) {
    if (!stage.operand) continue;
    const Value values = pick(pick(pick(stage.operand, 3, 0), 2, 0), 0, 0);
    stage.operand =
        broadcast(along_axis(broadcast(values, {down * across, channels}), 1, 4), shape);
  }
  const Value taps =
      reshape(emit(pointwise)[0], {shape[0], down, across, channels, shape[2], shape[3]});
  return reshape(transpose(taps, {0, 3, 4, 1, 5, 2}), node.output().shape());
}

}  // namespace

void split_upsampling(Graph& graph) { graph.rewrite(split_taps); }

}  // namespace pipit::compiler
