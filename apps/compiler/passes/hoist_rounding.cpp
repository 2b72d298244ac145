#include "apps/compiler/graph/arithmetic.h"
#include "apps/compiler/graph/emit.h"
#include "apps/compiler/passes/match.h"
#include "apps/compiler/passes/passes.h"

namespace pipit::compiler {
namespace {

/// The node behind `value` if it only picks among its inputs' elements, and for one reader.
const Node* picker_behind(const Value& value) {
  const Node* const node = value.is_private() ? value->producer : nullptr;
  const bool picks = node != nullptr &&
                     (node->kind != Kind::step ||
                      (node->op == Op::pool && node->attributes.reduction == Reduction::maximum));
  const auto has_gaps = [](const Value& input) {
    const Node* const slice = made_by(input, Kind::slice);
    return slice != nullptr && slice->stride != 1 && !input->grid;
  };
  // Above a slice more would be rounded than it keeps, and only a copy is fast across gaps.
  return picks && node->kind != Kind::slice && std::ranges::none_of(node->inputs, has_gaps)
             ? node
             : nullptr;
}

Value rounded_early(const Value& value, Grid grid, int depth = 16) {
  // Zero is on every grid.
  if (value->grid == grid || uniform_value(value) == 0.0) return value;
  const Node* const picker = depth > 0 ? picker_behind(value) : nullptr;
  if (picker == nullptr) return rounded(value, grid);
  Node moved = clone(*picker);
  for (Value& input : moved.inputs) input = rounded_early(input, grid, depth - 1);
  absorb(*picker);
  return emit(moved)[0];
}

Value hoist(const Node& node) {
  const auto* const stage = only_stage(node.output());
  const Grid grid = stage != nullptr ? grid_of(*stage) : Grid{};
  const Value& x = node.inputs[0];
  return grid && (x->grid == grid || picker_behind(x) != nullptr) ? rounded_early(x, grid)
                                                                  : Value{};
}

}  // namespace

void hoist_rounding(Graph& graph) { graph.rewrite(hoist); }

}  // namespace pipit::compiler
