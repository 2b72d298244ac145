#pragma once

#include <fmt/format.h>

#include <string>

namespace pipit::test {

/// ONNX nodes that make `result` by rounding `value` to a grid of u8.
inline std::string rounding(const std::string& result, const std::string& value, double scale,
                            int zero_point) {
  return fmt::format(
      " {0}_s = Constant<value = float {{{2}}}>() {0}_z = Constant<value = uint8 {{{3}}}>()"
      " {0}_q = QuantizeLinear({1}, {0}_s, {0}_z) {0} = DequantizeLinear({0}_q, {0}_s, {0}_z) ",
      result, value, scale, zero_point);
}

/// The same for the random weights of a TestModel, which then span most of i8.
inline std::string rounded_weights(const std::string& result, const std::string& value) {
  return rounding(result, value, 0.004, 128);
}

}  // namespace pipit::test
