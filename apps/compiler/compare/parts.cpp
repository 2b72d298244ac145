#include "apps/compiler/compare/parts.h"

#include <map>

#include "apps/compiler/graph/arithmetic.h"
#include "apps/compiler/graph/emit.h"
#include "apps/compiler/graph/views.h"
#include "apps/compiler/meaning/probe.h"

namespace pipit::compiler {
namespace {

/// Whether a concat joins the levels of a detector's pyramid, each a quarter of the one before.
/// They hold the same quantities, and the last has too few to be measured by itself.
bool joins_levels(const Node& node) {
  const auto is_no_quarter = [](const Value& level, const Value& next) {
    return level.elements() < 3 * next.elements() || level.elements() > 5 * next.elements();
  };
  return node.inputs.size() >= 3 &&
         std::ranges::adjacent_find(node.inputs, is_no_quarter) == node.inputs.end();
}

/// Numbers the tensors that an output is put together from.
class Origins {
 public:
  /// A constant of the shape of `value`, with the number of each element's origin.
  Value of(const Value& value) {
    const Node* const node = ++visits_ < max_visits ? value->producer : nullptr;
    if (node != nullptr && (node->is_view() || node->kind == Kind::concat)) {
      Node copy = *node;
      const int first = count_;
      int end = count_;
      for (Value& input : copy.inputs) {
        if (joins_levels(*node)) count_ = first;
        input = of(input);
        end = std::max(end, count_);
      }
      count_ = end;
      copy.outputs = {new_output(DataType::i32, value.shape())};
      return emit(copy)[0];
    }
    if (node != nullptr && (node->is(Op::elementwise) || node->is(Op::cast)) &&
        node->inputs[0].shape() == value.shape())
      return of(node->inputs[0]);
    return broadcast(scalar_of(count_++, DataType::i32), value.shape());
  }

 private:
  /// Bounds the work and the number of parts.
  static constexpr int max_visits = 256;

  int visits_ = 0, count_ = 0;
};

}  // namespace

std::vector<Parts> parts_of(const Graph& graph) {
  std::vector<Parts> all;
  for (const ProbedOutput& probed : probe(graph)) {
    const Value origins = Origins().of(graph.outputs[all.size()].value);
    Parts& parts = all.emplace_back();
    std::map<std::pair<int32_t, bool>, size_t> numbers;
    for (const int32_t origin : origins.constant()->values<int32_t>()) {
      const bool is_probability = probed.ranges[parts.of_element.size()].is_probability();
      const auto [part, is_new] = numbers.try_emplace({origin, is_probability}, numbers.size());
      if (is_new) parts.is_probability.push_back(is_probability);
      parts.of_element.push_back(part->second);
    }
  }
  return all;
}

}  // namespace pipit::compiler
