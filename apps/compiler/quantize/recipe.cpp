#include "apps/compiler/quantize/recipe.h"

#include <fmt/ranges.h>

#include <cmath>
#include <set>

#include "apps/compiler/graph/arithmetic.h"
#include "apps/compiler/graph/copy.h"
#include "apps/compiler/graph/views.h"
#include "apps/compiler/passes/passes.h"
#include "apps/compiler/plan/lower.h"
#include "apps/compiler/quantize/layers.h"
#include "apps/compiler/quantize/weights.h"

namespace pipit::compiler {
namespace {

ByteLayer kind_of(const Node& node) {
  const bool has_real_weights =
      node.kind == Kind::step && has_weights(node.op) && node.output().type() == DataType::f32 &&
      node.inputs[0].constant() == nullptr && node.inputs[1].constant() != nullptr;
  return has_real_weights
             ? byte_layer_of(node.op, node.attributes, node.inputs[1].constant()->layout)
             : ByteLayer::none;
}

void add_to_bias(Node& node, const std::vector<float>& change) {
  const Shape& shape = node.output().shape();
  const int rank = node.output().rank(), axis = node.is(Op::matmul) ? rank - 1 : 1;
  const Value bias = along_axis(Value(Constant::of(change, {std::ssize(change)})), axis, rank);
  const Constant* const old = !node.epilogue.empty() && node.epilogue[0].function == Function::add
                                  ? node.epilogue[0].operand.constant()
                                  : nullptr;
  if (old != nullptr && old->as_tensor().varies_only_along(axis)) {
    node.epilogue[0].operand = broadcast(bias + Value(old->viewed(old->layout.compact())), shape);
  } else if (node.epilogue.size() < max_stages) {
    node.epilogue.insert(node.epilogue.begin(), {{Function::add}, broadcast(bias, shape)});
  }
}

/// Rounds the weights, and takes from the bias what that adds to each output on average.
void round_weights(Node& node, const std::vector<float>& means) {
  const Value& given = node.inputs[1];
  const int rank = given.rank();
  const bool is_matmul = node.is(Op::matmul);
  // As [outputs, taps x channels].
  Layout stored = given.constant()->layout;
  if (is_matmul) std::fill(stored.shape.begin(), stored.shape.end() - 2, 1);
  Axes order = is_matmul ? axis_range(0, rank) : channels_last(rank);
  if (is_matmul) std::swap(order[rank - 2], order[rank - 1]);
  const Constant original = given.constant()->viewed(stored.transposed(order));
  const std::vector<float> before = original.values<float>();
  const size_t outputs = given.extent(is_matmul ? -1 : 0),
               channels = given.extent(is_matmul ? -2 : 1), depth = before.size() / outputs;

  std::vector<float> after = before, change(outputs);
  for (size_t output = 0; output < outputs; ++output) {
    round_to_steps(std::span(after).subspan(output * depth, depth));
    const float* const own_means =
        &means.at(output / (outputs / node.attributes.groups) * channels);
    for (size_t tap = output * depth; tap < (output + 1) * depth; tap += channels) {
      for (size_t channel = 0; channel < channels; ++channel)
        change[output] += (before[tap + channel] - after[tap + channel]) * own_means[channel];
    }
  }
  node.inputs[1] = broadcast(
      transpose(Value(Constant::of(after, original.layout.shape)), inverse(order)), given.shape());
  add_to_bias(node, change);
}

class Quantizer {
 public:
  Quantizer(const Recipe& recipe, const Graph& graph) {
    for (const Layer& layer : layers_of(graph)) {
      const auto found = recipe.find(layer.name);
      if (found == recipe.end() ||
          std::ssize(found->second.channel_means) != layer.input().extent(layer.channel_axis()))
        continue;
      chosen_[layer.node] = &found->second;
      grids_[layer.input().identity()] = found->second.grid;
    }
    // One copy of a tensor is faster than two, unless a layer was left in float for its accuracy.
    for (const auto& node : graph.nodes()) {
      if (node->kind == Kind::step && has_weights(node->op) && !chosen_.contains(node.get()))
        grids_.erase(node->inputs[0].identity());
    }
  }

  void operator()(const Node& original, Node& copy) {
    const auto round = [&](const Value& before, Value& operand) {
      if (const auto found = grids_.find(before.identity()); found != grids_.end())
        operand = rounded_once(operand, found->second);
    };
    for (size_t index = 0; index < copy.inputs.size(); ++index)
      round(original.inputs[index], copy.inputs[index]);
    for (size_t index = 0; index < copy.epilogue.size(); ++index)
      round(original.epilogue[index].operand, copy.epilogue[index].operand);
    const auto found = chosen_.find(&original);
    if (found == chosen_.end()) return;
    copy.inputs[0] = rounded_once(copy.inputs[0], found->second->grid);
    round_weights(copy, found->second->channel_means);
  }

 private:
  Value rounded_once(const Value& value, Grid grid) {
    auto& [kept, result] = roundings_[{value.identity(), grid.scale, grid.zero_point}];
    if (!result) {
      // The rounding does no ONNX node's work.
      const auto sources = std::exchange(value->graph->current_sources, {});
      std::tie(kept, result) = std::pair{value, rounded(value, grid)};
      value->graph->current_sources = sources;
    }
    return result;
  }

  std::map<const Node*, const InputFacts*> chosen_;
  std::map<const ValueInfo*, Grid> grids_;
  std::map<std::tuple<const ValueInfo*, float, int32_t>, std::pair<Value, Value>> roundings_;
};

}  // namespace

std::vector<Layer> layers_of(const Graph& graph) {
  std::vector<Layer> layers;
  std::map<std::string, int> counts;
  for (const auto& node : graph.nodes()) {
    if (kind_of(*node) == ByteLayer::none) continue;
    const std::string name = node->sources.empty() ? "" : node->sources[0];
    const int count = ++counts[name];
    layers.push_back({count > 1 ? fmt::format("{} ({})", name, count) : name, node.get()});
  }
  return layers;
}

Schedule quantized_by(const Recipe& recipe, const Graph& graph) {
  Graph own;
  copy_graph(graph, own, Quantizer(recipe, graph));
  for (const auto pass : {hoist_rounding, tabulate, fuse_epilogues}) pass(own);
  return laid_out_in_bytes(own);
}

}  // namespace pipit::compiler
