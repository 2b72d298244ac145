#include "apps/compiler/graph/copy.h"

#include <unordered_map>

#include "apps/compiler/graph/emit.h"

namespace pipit::compiler {

void copy_graph(const Graph& from, Graph& to, const Edit& edit, const Values& extra) {
  std::unordered_map<const ValueInfo*, Value> copies;
  const auto copy_of = [&](const Value& value) {
    return !value || value.constant() != nullptr ? value : copies.at(value.identity());
  };
  const auto pair_up = [&](const Value& original, const Value& copy) {
    copy->name = original->name;
    copy->quantization = original->quantization;
    return copies[original.identity()] = copy;
  };
  const auto copy_input = [&](const Port& input) {
    return Port{input.name,
                pair_up(input.value, to.make_input(input.value.type(), input.value.shape()))};
  };

  for (const Port& input : from.inputs) to.inputs.push_back(copy_input(input));
  for (const State& state : from.states) to.states.push_back({copy_input(state.input)});
  to.fixed_inputs = from.fixed_inputs;
  for (const auto& node : from.nodes()) {
    Node copy = clone(*node);
    for (Value& input : copy.inputs) input = copy_of(input);
    for (auto& stage : copy.epilogue) stage.operand = copy_of(stage.operand);
    to.current_sources = node->sources;
    if (edit) edit(*node, copy);
    for (size_t index = 0; const Value& output : emit(copy))
      pair_up(node->outputs[index++], output);
  }
  for (const auto& [name, value] : from.outputs) to.outputs.push_back({name, copy_of(value)});
  for (const Value& value : extra) to.outputs.push_back({"", copy_of(value)});
  for (size_t index = 0; index < from.states.size(); ++index)
    to.states[index].next = copy_of(from.states[index].next);
  to.prune();
}

}  // namespace pipit::compiler
