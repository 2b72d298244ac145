#include "apps/compiler/graph/emit.h"

#include "apps/compiler/graph/arithmetic.h"
#include "apps/compiler/graph/evaluate.h"
#include "apps/compiler/graph/refusal.h"
#include "schema/step_rules.h"

namespace pipit::compiler {
namespace {

void check_rule(const Node& node) {
  require(node.inputs.size() <= max_inputs, "a step takes at most {} tensors", max_inputs);
  const Step step = node.as_step(
      [](const Value& value) { return Layout::row_major(value.shape()).as_tensor(value.type()); });
  if (const char* rule = broken_rule(step)) {
    std::vector<std::string> operands;
    for (const Value& operand : node.operands()) {
      operands.push_back(
          fmt::format("{} {}", fb::EnumNameDataType(operand.type()), operand.shape()));
    }
    refuse("{} of {} breaks the rule that {}", fb::EnumNameOp(node.op), fmt::join(operands, ", "),
           rule);
  }
}

/// An empty tensor is known at compile time, wherever it comes from.
Constant known(const Value& value) {
  if (const Constant* constant = value.constant()) return *constant;
  return Constant::allocate(value.type(), Layout::row_major(value.shape()));
}

void fold_view(const Node& node) {
  Constant input = known(node.inputs[0]);
  if (!node.view_of(input.layout)) input = input.in_row_major();
  node.output()->constant = input.viewed(node.view_of(input.layout).value());
}

void fold_concat(const Node& node) {
  const Constant whole = known(node.output());
  const int axis = node.attributes.axis;
  int64_t start = 0;
  for (const Value& part : node.inputs) {
    transfer(known(part), whole.viewed(whole.layout.sliced(axis, start, part.extent(axis), 1)));
    start += part.extent(axis);
  }
  node.output()->constant = whole;
}

void fold_step(const Node& node) {
  for (const Value& output : node.outputs) output->constant = known(output);
  evaluate(node.as_step([](const Value& value) { return known(value).as_tensor(); }));
}

Grid grid_after(const Node& node) {
  if (node.kind == Kind::concat) {
    Grid shared;
    for (const Value& part : node.inputs) {
      if (uniform_value(part) == 0.0) continue;
      if (!part->grid || (shared && part->grid != shared)) return {};
      shared = part->grid;
    }
    return shared;
  }
  if (node.is_view() || (node.is(Op::pool) && node.attributes.reduction == Reduction::maximum))
    return node.inputs[0]->grid;
  return node.epilogue.empty() ? Grid{} : grid_of(node.epilogue.back());
}

}  // namespace

Value new_output(DataType type, const Shape& shape) {
  element_count(shape);
  return Value(ValueInfo{type, shape});
}

Values emit(Node node) {
  if (node.kind == Kind::step) check_rule(node);
  Values outputs = node.outputs;
  if (node.is_view()) outputs[0]->quantization = node.inputs[0]->quantization;
  outputs[0]->grid = grid_after(node);
  if (outputs[0].elements() == 0) {
    for (const Value& output : outputs) {
      require(output.elements() == 0, "{} of an empty tensor is not supported",
              fb::EnumNameOp(node.op));
      output->constant = known(output);
    }
    return outputs;
  }
  for (const Value& operand : node.operands()) {
    if (operand.constant() != nullptr || operand.elements() == 0) continue;
    operand->graph->append(std::move(node));
    return outputs;
  }
  if (node.is_view()) {
    fold_view(node);
  } else if (node.kind == Kind::concat) {
    fold_concat(node);
  } else {
    fold_step(node);
  }
  return outputs;
}

Value emit(Op op, const Values& inputs, DataType type, const Shape& shape,
           const Attributes& attributes) {
  return emit({{op, attributes, inputs, {new_output(type, shape)}}})[0];
}

Node clone(const Node& node) {
  Node copy = node;
  for (Value& output : copy.outputs) output = new_output(output.type(), output.shape());
  return copy;
}

}  // namespace pipit::compiler
