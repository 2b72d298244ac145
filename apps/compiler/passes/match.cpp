#include "apps/compiler/passes/match.h"

#include <cmath>
#include <set>

#include "apps/compiler/graph/arithmetic.h"

namespace pipit::compiler {

const StageOf<Value>* only_stage(const Value& value) {
  const Node* node = value ? made_by(value, Op::elementwise) : nullptr;
  const bool is_single =
      node != nullptr && node->epilogue.size() == 1 && !node->epilogue[0].swapped;
  return is_single ? node->epilogue.data() : nullptr;
}

Value argument_of(const Value& value, const Activation& activation) {
  const auto* stage = only_stage(value);
  const bool matches = stage != nullptr && stage->function == activation.function &&
                       is_close(stage->alpha, activation.alpha) &&
                       is_close(stage->beta, activation.beta);
  return matches ? value->producer->inputs[0] : Value{};
}

Value argument_of(const Value& value, Function function, double number) {
  const Value operand = operand_of(value, function);
  const auto found = operand ? uniform_value(operand) : std::nullopt;
  return found && is_close(*found, number) ? value->producer->inputs[0] : Value{};
}

Value operand_of(const Value& value, Function function) {
  const auto* stage = only_stage(value);
  return stage != nullptr && stage->function == function ? stage->operand : Value{};
}

Value before_broadcast(const Value& value) {
  const Node* node = value ? made_by(value, Kind::broadcast) : nullptr;
  return node != nullptr ? node->inputs[0] : value;
}

bool is_close(double a, double b) { return std::abs(a - b) <= 1e-6 * std::abs(b); }

void absorb_between(const Value& start, const Value& value) {
  // Paths may fork and meet again any number of times, and a step keeps few sources anyway.
  constexpr size_t most_visited = 64;
  std::set<const Node*> seen;
  for (Values pending{value}; !pending.empty() && seen.size() < most_visited;) {
    const Value next = pending.back();
    pending.pop_back();
    if (next == start || next->producer == nullptr || !seen.insert(next->producer).second) continue;
    absorb(*next->producer);
    std::ranges::reverse_copy(next->producer->operands(), std::back_inserter(pending));
  }
}

}  // namespace pipit::compiler
