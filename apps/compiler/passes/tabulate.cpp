#include <unordered_map>

#include "apps/compiler/graph/arithmetic.h"
#include "apps/compiler/graph/emit.h"
#include "apps/compiler/graph/views.h"
#include "apps/compiler/passes/match.h"
#include "apps/compiler/passes/passes.h"

namespace pipit::compiler {
namespace {

constexpr int64_t entries = 256;

/// A value as a function of one on a grid.
struct Table {
  Value root, values;
  /// Whether it takes more than an epilogue does in registers.
  bool is_curved = false;
};

class Tabulator {
 public:
  Value operator()(const Node& node) {
    const auto* const stage = only_stage(node.output());
    const auto table = stage != nullptr ? follow(node.inputs[0], *stage) : std::nullopt;
    if (!table) return {};
    tables_[node.output().identity()] = {node.output(), *table};
    const Grid grid = node.output()->grid;
    if (!grid || (!table->is_curved && can_take_stages(table->root))) return {};
    absorb_between(table->root, node.output());
    Value result =
        emit(Op::look_up, {table->root, table->values}, DataType::f32, node.output().shape());
    result->grid = grid;
    tables_[result.identity()] = {result, *table};
    return result;
  }

 private:
  static bool can_take_stages(const Value& root) {
    return root.is_private() && made_by(root, Op::elementwise) != nullptr;
  }

  std::optional<Table> table_of(const Value& value) const {
    if (const auto found = tables_.find(value.identity()); found != tables_.end())
      return found->second.second;
    if (!value->grid || value.constant() != nullptr || made_by(value, Kind::broadcast) != nullptr)
      return std::nullopt;
    return Table{value,
                 (cast(iota(entries), DataType::f32) - value->grid.zero_point) * value->grid.scale};
  }

  std::optional<Table> follow(const Value& input, const StageOf<Value>& stage) const {
    auto table = table_of(input);
    if (!table) return std::nullopt;
    using enum Function;
    table->is_curved |=
        stage.function != quantize && stage.function != relu && stage.function != clip;
    if (!stage.operand) {
      table->values = apply(stage, table->values);
    } else if (const auto number = uniform_value(stage.operand)) {
      table->values = apply(stage.function, table->values, *number);
    } else if (const auto other = table_of(stage.operand); other && other->root == table->root) {
      table->values = apply(stage.function, table->values, other->values);
    } else {
      return std::nullopt;
    }
    return table;
  }

  /// It holds each value, so that no other gets its address.
  std::unordered_map<const ValueInfo*, std::pair<Value, Table>> tables_;
};

}  // namespace

void tabulate(Graph& graph) { graph.rewrite(Tabulator()); }

}  // namespace pipit::compiler
