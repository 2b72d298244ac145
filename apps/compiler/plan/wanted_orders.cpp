#include "apps/compiler/plan/wanted_orders.h"

#include <ranges>

#include "apps/compiler/plan/schedule.h"

namespace pipit::compiler {
namespace {

/// The order of `input` that gives the node's output in `order` at no cost, if there is one.
std::optional<Axes> order_upstream(const Node& node, const Value& input, const Axes& order) {
  const Layout output = Layout::dense(node.output().shape(), order);
  if (node.kind == Kind::transpose) return output.transposed(inverse(node.permutation)).order();
  if (node.kind == Kind::reshape) {
    const auto before = output.reshaped(input.shape());
    return before ? std::optional(before->order()) : std::nullopt;
  }
  if (node.is(Op::matmul) || input.rank() != node.output().rank()) return std::nullopt;
  return order;
}

}  // namespace

WantedOrders wanted_orders(const Graph& graph) {
  WantedOrders wanted;
  for (const Port& output : graph.outputs)
    wanted[output.value.identity()] = axis_range(0, output.value.rank());
  // Backwards, so that the first reader has the last word.
  for (const auto& node : std::views::reverse(graph.nodes())) {
    if (node->kind == Kind::step && is_windowed(node->op)) {
      for (const Value& operand : node->operands())
        wanted[operand.identity()] = channels_last(operand.rank());
    } else if (const auto found = wanted.find(node->output().identity()); found != wanted.end()) {
      const Axes order = found->second;
      for (const Value& operand : node->operands()) {
        if (auto upstream = order_upstream(*node, operand, order))
          wanted[operand.identity()] = *upstream;
      }
    }
  }
  return wanted;
}

}  // namespace pipit::compiler
