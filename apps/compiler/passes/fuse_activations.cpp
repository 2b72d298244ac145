#include <numbers>

#include "apps/compiler/graph/arithmetic.h"
#include "apps/compiler/passes/match.h"
#include "apps/compiler/passes/passes.h"

namespace pipit::compiler {
namespace {

using enum Function;

/// coefficient * factors[0] * factors[1] ..., however the multiplications were nested.
struct Product {
  double coefficient = 1;
  Values factors;

  /// Looks into `value`, and into private values below it.
  explicit Product(const Value& value) { expand(value, 3); }

  bool is(double wanted, const Values& wanted_factors) const {
    return is_close(coefficient, wanted) && factors == wanted_factors;
  }

 private:
  void expand(const Value& value, int depth) {
    const Value factor = operand_of(value, multiply), divisor = operand_of(value, divide);
    const auto number = factor || divisor ? uniform_value(factor ? factor : divisor) : std::nullopt;
    if (depth == 0 || !(factor || number)) {
      factors.push_back(value);
      return;
    }
    const auto include = [&](const Value& part) {
      expand(part, part.is_private() ? depth - 1 : 0);
    };
    include(value->producer->inputs[0]);
    if (number) {
      coefficient *= factor ? *number : 1 / *number;
    } else {
      include(factor);
    }
  }
};

// sqrt(2 / pi) * (x + 0.044715 * x^3)
bool is_gelu_cubic(const Value& value, const Value& x) {
  const Value sum = argument_of(value, multiply, std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
  if (argument_of(sum, {add}) != x) return false;
  const Product cube(operand_of(sum, add));
  return cube.is(0.044715, {x, x, x}) ||
         (cube.is(0.044715, {cube.factors[0], x}) && argument_of(cube.factors[0], {square}) == x);
}

/// The function f for which f(x) = coefficient * x * gate.
std::optional<Function> activation_of(double coefficient, const Value& x, const Value& gate) {
  if (is_close(coefficient, 1)) {
    if (argument_of(gate, {sigmoid}) == x) return silu;
    if (argument_of(gate, {hard_sigmoid, 1.0F / 6, 0.5F}) == x) return hard_swish;
    if (argument_of(argument_of(gate, {tanh}), {softplus}) == x) return mish;
  } else if (is_close(coefficient, 1.0 / 6)) {
    if (argument_of(argument_of(gate, {clip, 0, 6}), add, 3) == x) return hard_swish;
  } else if (is_close(coefficient, 0.5)) {
    const Value curve = argument_of(gate, add, 1), scaled = argument_of(curve, {erf});
    if (scaled && Product(scaled).is(1 / std::numbers::sqrt2, {x})) return gelu;
    if (is_gelu_cubic(argument_of(curve, {tanh}), x)) return gelu_tanh;
  }
  return std::nullopt;
}

// where(isnan(x), 0, x), which PyTorch puts after the softmax of every attention.
Value fuse_nan_guard(const Node& select) {
  const Value& x = select.inputs[2];
  const Value negated = argument_of(select.inputs[0], equal, 0);
  const Node* const is_number = negated ? made_by(negated, Op::cast) : nullptr;
  if (is_number == nullptr || uniform_value(select.inputs[1]) != 0.0 ||
      argument_of(is_number->inputs[0], {equal}) != x ||
      operand_of(is_number->inputs[0], equal) != x)
    return {};
  absorb(*is_number);
  return apply(nan_to_zero, x);
}

Value fuse_activation(const Node& node) {
  if (node.output().type() != DataType::f32) return {};
  if (node.is(Op::select)) return fuse_nan_guard(node);
  const Product product(node.output());
  if (product.factors.size() != 2) return {};
  for (const int which : {0, 1}) {
    const Value& x = product.factors[which];
    if (const auto function = activation_of(product.coefficient, x, product.factors[1 - which])) {
      absorb_between(x, node.output());
      return apply(*function, x);
    }
  }
  return {};
}

}  // namespace

void fuse_activations(Graph& graph) { graph.rewrite(fuse_activation); }

}  // namespace pipit::compiler
