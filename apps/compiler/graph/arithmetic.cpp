#include "apps/compiler/graph/arithmetic.h"

#include <numeric>

#include "apps/compiler/graph/budget.h"
#include "apps/compiler/graph/emit.h"
#include "apps/compiler/graph/refusal.h"
#include "apps/compiler/graph/views.h"
#include "schema/step_rules.h"

namespace pipit::compiler {
namespace {

void require_same_type(const Value& a, const Value& b) {
  require(a.type() == b.type(), "the operands have different types, {} and {}",
          fb::EnumNameDataType(a.type()), fb::EnumNameDataType(b.type()));
}

Value emit_stage(const Value& x, StageOf<Value> stage) {
  require(is_defined(stage.function, x.type()), "{} is not supported on {}",
          fb::EnumNameFunction(stage.function), fb::EnumNameDataType(x.type()));
  const Value wide = widened(x);
  const Shape shape =
      stage.operand ? broadcast_shapes(x.shape(), stage.operand.shape()) : x.shape();
  if (stage.operand) stage.operand = broadcast(widened(stage.operand), shape);
  const Values result = emit({{.op = Op::elementwise,
                               .inputs = {broadcast(wide, shape)},
                               .outputs = {new_output(wide.type(), shape)},
                               .epilogue = {stage}}});
  return cast(result[0], x.type());
}

/// A cheaper way to apply `function` to `x` and one number, or null.
Value shortcut(Function function, const Value& x, double number) {
  using enum Function;
  const bool is_sum = function == add || function == subtract;
  const bool is_product = function == multiply || function == divide || function == power;
  if ((is_sum && number == 0) || (is_product && number == 1)) return x;
  if (function == power && number == 2) return apply(square, x);
  if (function == power && number == 3) return apply(square, x) * x;
  if (function == power && number == 0.5) return apply(sqrt, x);
  return {};
}

}  // namespace

Value scalar_of(double number, DataType type) {
  return Value(Constant::of(std::vector{number}, {}).converted(type));
}

Value integers(const std::vector<int64_t>& numbers) {
  return Value(Constant::of(numbers, {std::ssize(numbers)}));
}

Value iota(int64_t count) {
  const Constant numbers = Constant::allocate(DataType::i64, Layout::row_major({count}));
  FoldingBudget::spend(static_cast<double>(count));
  auto* const first = reinterpret_cast<int64_t*>(numbers.buffer.get());
  std::iota(first, first + count, 0);
  return Value(numbers);
}

std::optional<double> uniform_value(const Value& x) {
  const Constant* constant = x.constant();
  if (constant == nullptr) return std::nullopt;
  const Layout compact = constant->layout.compact();
  if (element_count(compact.shape) != 1) return std::nullopt;
  return constant->viewed(compact).values<double>()[0];
}

Value cast(const Value& x, DataType type) {
  if (x.type() == type) return x;
  if (const Constant* constant = x.constant()) return Value(constant->converted(type));
  if (type == DataType::f32 && x.reading({})) return x.reading({});
  if (const Node* earlier = made_by(x, Op::cast)) {
    const Value& source = earlier->inputs[0];
    const bool was_exact =
        element_bytes(x.type()) > element_bytes(type) && is_floating(x.type()) == is_floating(type);
    if (source.type() == type && was_exact) return source;
  }
  return emit(Op::cast, {x}, type, x.shape());
}

Value widened(const Value& x) {
  using enum DataType;
  switch (x.type()) {
    case f16:
    case bf16: return cast(x, f32);
    case i8:
    case u8:
    case i16:
    case u16: return cast(x, i32);
    case u32: return cast(x, i64);
    default: return x;
  }
}

Value apply(const Activation& activation, const Value& x) { return emit_stage(x, {activation}); }

Value apply(Function function, const Value& x) { return apply(Activation{function}, x); }

// The full-size, computed operand goes first where it can, since fusions look for it there.
Value apply(Function function, const Value& a, const Value& b) {
  require_same_type(a, b);
  const Shape shape = broadcast_shapes(a.shape(), b.shape());
  const auto is_main = [&](const Value& x) {
    return x.constant() == nullptr && x.shape() == shape;
  };
  if (!is_main(a) && is_main(b)) {
    if (is_commutative(function)) return apply(function, b, a);
    if (function == Function::subtract) return apply(Function::negate, b) + a;
  }
  if (const auto number = uniform_value(b); number && is_main(a)) {
    if (const Value result = shortcut(function, a, *number)) return result;
  }
  return emit_stage(a, {{function}, b});
}

Value apply(Function function, const Value& a, double b) {
  return apply(function, a, scalar_of(b, a.type()));
}

Value rounded(const Value& x, Grid grid) {
  return x->grid == grid ? x : apply(rounding_to(grid), x);
}

Value compare(Function function, const Value& a, const Value& b) {
  require_same_type(a, b);
  return cast(apply(function, widened(a), widened(b)), DataType::boolean);
}

Value logical_not(const Value& x) { return apply(Function::equal, x, 0); }

Value select(const Value& condition, const Value& if_true, const Value& if_false) {
  require_same_type(if_true, if_false);
  const Shape shape =
      broadcast_shapes(condition.shape(), broadcast_shapes(if_true.shape(), if_false.shape()));
  if (const auto known = uniform_value(condition))
    return broadcast(*known != 0 ? if_true : if_false, shape);
  return emit(Op::select,
              {broadcast(condition, shape), broadcast(if_true, shape), broadcast(if_false, shape)},
              if_true.type(), shape);
}

}  // namespace pipit::compiler
