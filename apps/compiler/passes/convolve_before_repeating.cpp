#include "apps/compiler/graph/emit.h"
#include "apps/compiler/graph/views.h"
#include "apps/compiler/passes/passes.h"

namespace pipit::compiler {
namespace {

/// With fewer, the multiplications saved would not pay for adding their result.
constexpr int64_t fewest_channels = 16;

Value before_reshape(const Value& value) {
  const Node* const node = made_by(value, Kind::reshape);
  return node != nullptr ? node->inputs[0] : value;
}

/// The broadcast that makes `image` by repeating the pixels of a smaller one, or null.
const Node* repetition_of(const Value& image) {
  const Node* const node = made_by(before_reshape(image), Kind::broadcast);
  if (node == nullptr || image.extent(1) < fewest_channels) return nullptr;
  const auto keeps_channels = [&](const Value& value, int rank) {
    return value.rank() == rank && rank > 2 && value.extent(0) == image.extent(0) &&
           value.extent(1) == image.extent(1);
  };
  const int rank = node->output().rank();
  return keeps_channels(node->output(), rank) && keeps_channels(node->inputs[0], rank) ? node
                                                                                       : nullptr;
}

bool is_plain_pointwise(const Node& node) {
  return node.is(Op::convolution) && node.attributes.groups == 1 &&
         node.inputs[1].constant() != nullptr &&
         std::ranges::all_of(node.attributes.window, &WindowAxis::is_pointwise) &&
         std::ranges::all_of(node.epilogue,
                             [](const auto& stage) { return stage.function == Function::add; });
}

Value convolve_and_repeat(const Node& node, const Node& repetition, const Value& weights) {
  const Value& spread = repetition.inputs[0];
  const int64_t outputs = weights.extent(0);
  Shape shape(weights.rank(), 1);
  shape[0] = spread.extent(0);
  shape[1] = spread.extent(1);
  shape[2] = extent_of(spread.shape(), 2, spread.rank());
  if (const Shape& own = before_reshape(spread).shape();
      own.size() == shape.size() && own[0] == shape[0] && own[1] == shape[1])
    shape = own;
  const Value small = emit(Op::convolution, {reshape(spread, shape), weights}, spread.type(),
                           with_extent(shape, 1, outputs), node.attributes);
  return reshape(broadcast(reshape(small, with_extent(spread.shape(), 1, outputs)),
                           with_extent(repetition.output().shape(), 1, outputs)),
                 node.output().shape());
}

// conv(concat(repeat(a), b)) is repeat(conv(a)) + conv(b).
Value convolve_first(const Node& node) {
  const Node* const joint =
      is_plain_pointwise(node) ? made_by(node.inputs[0], Kind::concat) : nullptr;
  if (joint == nullptr || joint->attributes.axis != 1 || joint->inputs.size() != 2) return {};
  const int repeated = repetition_of(joint->inputs[0]) != nullptr ? 0 : 1;
  const Node* const repetition = repetition_of(joint->inputs[repeated]);
  if (repetition == nullptr) return {};
  const Values weights =
      split(node.inputs[1], 1, {joint->inputs[0].extent(1), joint->inputs[1].extent(1)});
  const Value addend = convolve_and_repeat(node, *repetition, weights[repeated]);
  Node rest = clone(node);
  rest.inputs = {joint->inputs[1 - repeated], weights[1 - repeated]};
  rest.epilogue.push_back({{Function::add}, addend});
  return emit(rest)[0];
}

}  // namespace

void convolve_before_repeating(Graph& graph) { graph.rewrite(convolve_first); }

}  // namespace pipit::compiler
