#include "apps/compiler/graph/graph.h"

#include <ranges>
#include <unordered_map>

#include "apps/compiler/graph/refusal.h"

namespace pipit::compiler {

int64_t Value::extent(int axis) const {
  require(axis >= -rank() && axis < rank(), "shape {} has no axis {}", shape(), axis);
  return shape()[axis < 0 ? axis + rank() : axis];
}

std::optional<Layout> Node::view_of(const Layout& input) const {
  const Shape& shape = output().shape();
  switch (kind) {
    case Kind::transpose: return input.transposed(permutation);
    case Kind::slice: return input.sliced(attributes.axis, start, shape[attributes.axis], stride);
    case Kind::broadcast: return input.broadcast(shape);
    default: return input.reshaped(shape);
  }
}

const Node* made_by(const Value& value, Kind kind) {
  return value->producer != nullptr && value->producer->kind == kind ? value->producer : nullptr;
}

const Node* made_by(const Value& value, Op op) {
  return value->producer != nullptr && value->producer->is(op) ? value->producer : nullptr;
}

Value Graph::make_input(DataType type, const Shape& shape) {
  element_count(shape);
  return Value(ValueInfo{.type = type, .shape = shape, .graph = this});
}

void Graph::append(Node node) {
  Node& added = *nodes_.emplace_back(std::make_unique<Node>(std::move(node)));
  added.sources = current_sources;
  added.serial = next_serial_++;
  for (const Value& operand : added.operands()) ++operand->uses;
  for (const Value& output : added.outputs) {
    output->graph = this;
    output->producer = &added;
  }
}

void Graph::for_each_result(const std::function<void(Value&)>& visit) {
  for (Port& output : outputs) visit(output.value);
  for (State& state : states) visit(state.next);
}

void Graph::rewrite(const Rule& rule) {
  std::unordered_map<const ValueInfo*, Value> replacements;
  const auto update = [&](Value& value) {
    if (const auto found = replacements.find(value.identity()); found != replacements.end()) {
      value = found->second;
    }
  };
  for (std::unique_ptr<Node>& owner : std::exchange(nodes_, {})) {
    Node& node = *nodes_.emplace_back(std::move(owner));
    node.serial = next_serial_++;
    std::ranges::for_each(node.inputs, update);
    for (auto& stage : node.epilogue) update(stage.operand);
    current_sources = node.sources;
    const Value replacement = rule(node);
    if (!replacement) continue;
    replacement->uses += node.output()->uses;
    if (replacement->name.empty()) replacement->name = node.output()->name;
    if (node.output()->quantization) replacement->quantization = node.output()->quantization;
    replacements.emplace(node.output().identity(), replacement);
  }
  for_each_result(update);
  prune();
}

void Graph::prune() {
  for (const auto& node : nodes_) {
    for (const Value& operand : node->operands()) operand->uses = 0;
    for (const Value& output : node->outputs) output->uses = 0;
  }
  for_each_result([](Value& value) { ++value->uses; });
  for (std::unique_ptr<Node>& node : std::views::reverse(nodes_)) {
    if (std::ranges::any_of(node->outputs, [](const Value& output) { return output->uses > 0; })) {
      for (const Value& operand : node->operands()) ++operand->uses;
    } else {
      for (const Value& output : node->outputs) output->producer = nullptr;
      node.reset();
    }
  }
  std::erase(nodes_, nullptr);
}

void absorb(const Node& node) {
  std::vector<std::string>& sources = node.output()->graph->current_sources;
  // Any number of scales can fold into one step, and the list must not make that quadratic.
  constexpr size_t most_sources = 32;
  auto place = sources.begin();
  for (const std::string& source : node.sources) {
    if (sources.size() == most_sources) break;
    if (std::ranges::count(sources, source) == 0) place = sources.insert(place, source) + 1;
  }
}

}  // namespace pipit::compiler
