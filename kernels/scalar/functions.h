// What each Function computes.
#pragma once

#include <cmath>
#include <limits>

#include "kernels/scalar/operation.h"

namespace pipit::scalar {

/// Signed overflow wraps, as it does in the frameworks that models come from.
template <class T>
using Wrapping = typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>,
                                             std::type_identity<T>>::type;

template <class T>
PIPIT_SCALAR T add(T x, T y) {
  return static_cast<T>(static_cast<Wrapping<T>>(x) + static_cast<Wrapping<T>>(y));
}

template <class T>
PIPIT_SCALAR T subtract(T x, T y) {
  return static_cast<T>(static_cast<Wrapping<T>>(x) - static_cast<Wrapping<T>>(y));
}

template <class T>
PIPIT_SCALAR T multiply(T x, T y) {
  return static_cast<T>(static_cast<Wrapping<T>>(x) * static_cast<Wrapping<T>>(y));
}

template <class T>
PIPIT_SCALAR bool is_nan(T x) {
  if constexpr (std::is_floating_point_v<T>) return std::isnan(x);
  return false;
}

template <class T>
PIPIT_SCALAR bool is_negative(T x) {
  if constexpr (std::is_signed_v<T>) return x < 0;
  return false;
}

template <class T>
PIPIT_SCALAR T maximum(T x, T y) {
  return x > y || is_nan(x) ? x : y;
}

template <class T>
PIPIT_SCALAR T minimum(T x, T y) {
  return x < y || is_nan(x) ? x : y;
}

template <class T>
PIPIT_SCALAR T clamp(T x, T low, T high) {
  return minimum(maximum(x, low), high);
}

/// Integers round toward zero, and dividing one by zero gives zero.
template <class T>
PIPIT_SCALAR T divide(T x, T y) {
  if constexpr (std::is_integral_v<T>) {
    if (y == 0) return 0;
    if (is_negative(y) && y == static_cast<T>(-1)) return subtract(T{0}, x);
  }
  return static_cast<T>(x / y);
}

/// Has the sign of x.
template <class T>
PIPIT_SCALAR T remainder(T x, T y) {
  if constexpr (std::is_integral_v<T>) {
    return y == 0 ? T{0} : subtract(x, multiply(divide(x, y), y));
  } else {
    return std::fmod(x, y);
  }
}

/// Has the sign of y.
template <class T>
PIPIT_SCALAR T modulo(T x, T y) {
  const T rest = remainder(x, y);
  return rest != 0 && is_negative(rest) != is_negative(y) ? add(rest, y) : rest;
}

template <class T>
PIPIT_SCALAR T power(T x, T y) {
  if constexpr (std::is_integral_v<T>) {
    T result = 1;
    if (is_negative(y) && x != 1 && x != static_cast<T>(-1)) return 0;
    for (auto bits = static_cast<Wrapping<T>>(y); bits != 0; bits >>= 1) {
      if ((bits & 1U) != 0) result = multiply(result, x);
      x = multiply(x, x);
    }
    return result;
  } else {
    return std::pow(x, y);
  }
}

template <class T>
PIPIT_SCALAR T sigmoid(T x) {
  return 1 / (1 + std::exp(-x));
}

template <class T>
PIPIT_SCALAR T softplus(T x) {
  return maximum(x, T{0}) + std::log1p(std::exp(-std::abs(x)));
}

/// The byte that stands for the nearest value of a grid, as a real number. NaN gets 0.
template <class T>
PIPIT_SCALAR T steps_on(T scale, T zero_point, T x) {
  const T steps = std::rint(x / scale) + zero_point;
  return steps > 0 ? minimum<T>(steps, 255) : 0;
}

template <class T>
PIPIT_SCALAR T apply_to_real(const Activation& stage, T x) {
  using enum Function;
  const T alpha = stage.alpha, beta = stage.beta, half = 0.5;
  switch (stage.function) {
    case floor: return std::floor(x);
    case ceil: return std::ceil(x);
    case round: return std::rint(x);
    case sqrt: return std::sqrt(x);
    case reciprocal: return 1 / x;
    case exp: return std::exp(x);
    case log: return std::log(x);
    case erf: return std::erf(x);
    case sin: return std::sin(x);
    case cos: return std::cos(x);
    case tan: return std::tan(x);
    case asin: return std::asin(x);
    case acos: return std::acos(x);
    case atan: return std::atan(x);
    case sinh: return std::sinh(x);
    case cosh: return std::cosh(x);
    case tanh: return std::tanh(x);
    case asinh: return std::asinh(x);
    case acosh: return std::acosh(x);
    case atanh: return std::atanh(x);
    case leaky_relu: return x < 0 ? alpha * x : x;
    case elu: return x < 0 ? alpha * std::expm1(x) : x;
    case clip: return clamp(x, alpha, beta);
    case sigmoid: return scalar::sigmoid(x);
    case hard_sigmoid: return clamp<T>(alpha * x + beta, 0, 1);
    case hard_swish: return x * clamp<T>(x * static_cast<T>(1.0 / 6) + half, 0, 1);
    case silu: return x * scalar::sigmoid(x);
    case gelu: return half * x * (1 + std::erf(x * static_cast<T>(0.7071067811865476)));
    case gelu_tanh: {
      const T cubic = x + static_cast<T>(0.044715) * x * x * x;
      return half * x * (1 + std::tanh(static_cast<T>(0.7978845608028654) * cubic));
    }
    case softplus: return scalar::softplus(x);
    case mish: return x * std::tanh(scalar::softplus(x));
    case nan_to_zero: return is_nan(x) ? T{0} : x;
    case quantize: return (steps_on(alpha, beta, x) - beta) * alpha;
    default: return x;
  }
}

template <class T>
PIPIT_SCALAR T apply_to_bits(Function function, T x, T y) {
  using enum Function;
  const bool shifts_all_out = static_cast<Wrapping<T>>(y) >= 8 * sizeof(T);
  const auto bits = static_cast<Wrapping<T>>(x);
  switch (function) {
    case bit_and: return x & y;
    case bit_or: return x | y;
    case bit_xor: return x ^ y;
    case shift_left: return shifts_all_out ? T{0} : static_cast<T>(bits << y);
    case shift_right:
      return shifts_all_out ? static_cast<T>(is_negative(x) ? -1 : 0) : static_cast<T>(x >> y);
    default: return x;
  }
}

/// Functions of one argument ignore `y`. Comparisons give 1 or 0.
template <class T>
PIPIT_SCALAR T apply(const Activation& stage, T x, T y = {}) {
  using enum Function;
  switch (stage.function) {
    case abs: return x > 0 ? x : scalar::subtract(T{0}, x);
    case negate: return scalar::multiply(x, static_cast<T>(-1));
    case sign: return x > 0 ? T{1} : (is_negative(x) ? static_cast<T>(-1) : x);
    case square: return scalar::multiply(x, x);
    case relu: return is_negative(x) ? T{0} : x;
    case add: return scalar::add(x, y);
    case subtract: return scalar::subtract(x, y);
    case multiply: return scalar::multiply(x, y);
    case divide: return scalar::divide(x, y);
    case power: return scalar::power(x, y);
    case minimum: return scalar::minimum(x, y);
    case maximum: return scalar::maximum(x, y);
    case modulo: return scalar::modulo(x, y);
    case remainder: return scalar::remainder(x, y);
    case prelu: return is_negative(x) ? scalar::multiply(x, y) : x;
    case equal: return x == y;
    case less: return x < y;
    case less_equal: return x <= y;
    default:
      if constexpr (std::is_integral_v<T>) {
        return apply_to_bits(stage.function, x, y);
      } else {
        return apply_to_real(stage, x);
      }
  }
}

/// Applies the epilogue to `value` and stores it. `locate` gives the element's offset in a tensor.
template <class Memory, class Locate>
PIPIT_SCALAR void finish(const Step& step, typename Memory::Value value, Locate locate) {
  for (const Stage& stage : step.epilogue) {
    typename Memory::Value operand{};
    if (takes_operand(stage.function)) operand = Memory::load(stage.operand, locate(stage.operand));
    value = apply(stage, stage.swapped ? operand : value, stage.swapped ? value : operand);
  }
  Memory::store(step.output(), locate(step.output()), value);
}

template <class Memory>
PIPIT_SCALAR void finish_at(const Step& step, typename Memory::Value value, const Dims& index) {
  finish<Memory>(step, value, [&](const Tensor& tensor) { return tensor.offset_of(index); });
}

template <class T>
PIPIT_SCALAR T identity_of(Reduction reduction) {
  using Limits = std::numeric_limits<T>;
  switch (reduction) {
    case Reduction::maximum:
      return Limits::has_infinity ? static_cast<T>(-Limits::infinity()) : Limits::lowest();
    case Reduction::minimum: return Limits::has_infinity ? Limits::infinity() : Limits::max();
    case Reduction::product: return 1;
    default: return 0;
  }
}

template <class T>
PIPIT_SCALAR T fold(Reduction reduction, T so_far, T next) {
  switch (reduction) {
    case Reduction::maximum: return maximum(so_far, next);
    case Reduction::minimum: return minimum(so_far, next);
    case Reduction::product: return multiply(so_far, next);
    case Reduction::replace: return next;
    default: return add(so_far, next);
  }
}

}  // namespace pipit::scalar
