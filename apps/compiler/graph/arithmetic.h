// Builds element-wise values. Operands broadcast by NumPy's rule and must share one type.
#pragma once

#include "apps/compiler/graph/graph.h"

namespace pipit::compiler {

Value scalar_of(double number, DataType type);
Value integers(const std::vector<int64_t>& numbers);
/// 0, 1, 2 ... as i64.
Value iota(int64_t count);
/// The number that every element of a constant is, if its layout or size makes that so.
std::optional<double> uniform_value(const Value& x);

Value cast(const Value& x, DataType type);
/// `x` in a type that has arithmetic kernels and holds all of its values.
Value widened(const Value& x);

Value apply(const Activation& activation, const Value& x);
Value apply(Function function, const Value& x);
Value apply(Function function, const Value& a, const Value& b);
Value apply(Function function, const Value& a, double b);
/// The nearest values on `grid`.
Value rounded(const Value& x, Grid grid);
/// `function` is equal, less or less_equal. The result is boolean.
Value compare(Function function, const Value& a, const Value& b);
Value logical_not(const Value& x);
Value select(const Value& condition, const Value& if_true, const Value& if_false);

constexpr bool is_commutative(Function function) {
  using enum Function;
  return function == add || function == multiply || function == minimum || function == maximum ||
         function == equal || function == bit_and || function == bit_or || function == bit_xor;
}

template <class Operand>
Value operator+(const Value& a, const Operand& b) {
  return compiler::apply(Function::add, a, b);
}
template <class Operand>
Value operator-(const Value& a, const Operand& b) {
  return compiler::apply(Function::subtract, a, b);
}
template <class Operand>
Value operator*(const Value& a, const Operand& b) {
  return compiler::apply(Function::multiply, a, b);
}
template <class Operand>
Value operator/(const Value& a, const Operand& b) {
  return compiler::apply(Function::divide, a, b);
}

}  // namespace pipit::compiler
