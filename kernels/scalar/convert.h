// Conversions between element types.
#pragma once

#include <bit>

#include "kernels/scalar/functions.h"

namespace pipit::scalar {

struct Half {
  uint16_t bits;
};
struct Brain {
  uint16_t bits;
};
struct Boolean {
  uint8_t byte;
};

template <class T>
PIPIT_SCALAR T widen(T value) {
  return value;
}

PIPIT_SCALAR uint8_t widen(Boolean value) { return value.byte != 0 ? 1 : 0; }

PIPIT_SCALAR float widen(Brain value) { return std::bit_cast<float>(uint32_t{value.bits} << 16); }

PIPIT_SCALAR float widen(Half value) {
  const uint32_t magnitude = value.bits & 0x7fffU;
  float result = static_cast<float>(magnitude) * 0x1p-24F;  // right for subnormals
  if (magnitude >= 0x400U) {
    const uint32_t rebias = magnitude >= 0x7c00U ? 255 - 31 : 127 - 15;
    result = std::bit_cast<float>((magnitude << 13) + (rebias << 23));
  }
  return std::bit_cast<float>(std::bit_cast<uint32_t>(result) | (value.bits & 0x8000U) << 16);
}

/// Drops the low `count` bits, rounding to the nearest and ties to even.
PIPIT_SCALAR uint32_t round_off(uint32_t bits, int count) {
  return (bits + (1U << (count - 1)) - 1 + ((bits >> count) & 1U)) >> count;
}

PIPIT_SCALAR Half to_half(float value) {
  const float magnitude = std::abs(value);
  uint32_t bits = is_nan(value) ? 0x7e00U : 0x7c00U;
  if (magnitude < 0x1p-14F) {
    bits = static_cast<uint32_t>(std::rint(magnitude * 0x1p24F));
  } else if (magnitude < 0x1p16F) {
    bits = round_off(std::bit_cast<uint32_t>(magnitude) - ((127U - 15) << 23), 13);
  }
  return {static_cast<uint16_t>(bits | ((std::bit_cast<uint32_t>(value) >> 16) & 0x8000U))};
}

PIPIT_SCALAR Brain to_brain(float value) {
  return {static_cast<uint16_t>(is_nan(value) ? 0x7fc0U
                                              : round_off(std::bit_cast<uint32_t>(value), 16))};
}

/// Integers wrap. Reals round toward zero, and what no 64-bit integer holds becomes 0.
template <class To, class From>
PIPIT_SCALAR To convert(From stored) {
  const auto value = widen(stored);
  if constexpr (std::is_same_v<To, Half>) {
    return to_half(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, Brain>) {
    return to_brain(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, Boolean>) {
    return {static_cast<uint8_t>(value != 0)};
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<decltype(value)>) {
    if (value >= 0 && value < 0x1p64F) return static_cast<To>(static_cast<uint64_t>(value));
    return value < 0 && value >= -0x1p63F ? static_cast<To>(static_cast<int64_t>(value)) : To{0};
  } else {
    return static_cast<To>(value);
  }
}

/// Calls `visit` with a value of the C++ type that stores `type`.
template <class Visit>
PIPIT_SCALAR void visit_type(DataType type, Visit visit) {
  switch (type) {
    case DataType::f32: return visit(float{});
    case DataType::f16: return visit(Half{});
    case DataType::bf16: return visit(Brain{});
    case DataType::f64: return visit(double{});
    case DataType::i8: return visit(int8_t{});
    case DataType::u8: return visit(uint8_t{});
    case DataType::i16: return visit(int16_t{});
    case DataType::u16: return visit(uint16_t{});
    case DataType::i32: return visit(int32_t{});
    case DataType::u32: return visit(uint32_t{});
    case DataType::i64: return visit(int64_t{});
    case DataType::u64: return visit(uint64_t{});
    case DataType::boolean: return visit(Boolean{});
  }
}

/// Memory has the input's type.
struct Cast : PerElement {
  template <class Memory, class Team>
  PIPIT_SCALAR static bool run(const Step& step, const Item<Team>& item) {
    const auto value = Memory::load(step.inputs[0], step.inputs[0].offset_of(item.index));
    const int32_t offset = step.output().offset_of(item.index);
    visit_type(step.output().type, [&](auto zero) {
      using To = decltype(zero);
      Plain<To>::store(step.output(), offset, convert<To>(value));
    });
    return true;
  }
};

}  // namespace pipit::scalar
