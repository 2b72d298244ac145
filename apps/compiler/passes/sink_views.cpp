#include "apps/compiler/graph/emit.h"
#include "apps/compiler/graph/views.h"
#include "apps/compiler/passes/match.h"
#include "apps/compiler/passes/passes.h"

namespace pipit::compiler {
namespace {

/// `value` as it would be before `view`, or null if that would take a copy.
Value undo(const Node& view, const Value& value) {
  if (view.kind == Kind::transpose) return transpose(value, inverse(view.permutation));
  const Shape& shape = view.inputs[0].shape();
  const Node* sibling = made_by(value, Kind::reshape);
  const bool is_free = value.constant() != nullptr
                           ? value.constant()->layout.reshaped(shape).has_value()
                           : sibling != nullptr && sibling->inputs[0].shape() == shape;
  return is_free ? reshape(value, shape) : Value{};
}

Value redo(const Node& view, const Value& value) {
  return view.kind == Kind::transpose ? transpose(value, view.permutation)
                                      : reshape(value, view.output().shape());
}

Value sink_view(const Node& node) {
  // Building a view again cancels it against the one that has just sunk to it.
  if (node.kind == Kind::transpose || node.kind == Kind::reshape) {
    return made_by(node.inputs[0], node.kind) != nullptr ? redo(node, node.inputs[0]) : Value{};
  }
  if (only_stage(node.output()) == nullptr) return {};
  const Node* view = node.inputs[0]->producer;
  if (view == nullptr || (view->kind != Kind::transpose && view->kind != Kind::reshape)) return {};
  Node sunk = node;
  sunk.inputs = view->inputs;
  sunk.outputs = {new_output(node.output().type(), view->inputs[0].shape())};
  if (Value& operand = sunk.epilogue[0].operand) {
    operand = undo(*view, operand);
    if (!operand) return {};
  }
  return redo(*view, emit(sunk)[0]);
}

}  // namespace

void sink_views(Graph& graph) { graph.rewrite(sink_view); }

}  // namespace pipit::compiler
