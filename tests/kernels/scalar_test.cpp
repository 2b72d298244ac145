#include <doctest/doctest.h>

#include "kernels/scalar/convert.h"

namespace pipit::scalar {
namespace {

TEST_CASE("every f16 survives a trip through f32, and midpoints round to even") {
  for (uint32_t bits = 0; bits <= 0xffff; ++bits) {
    const float value = widen(Half{static_cast<uint16_t>(bits)});
    if (std::isnan(value)) continue;
    REQUIRE(to_half(value).bits == bits);
    const float next = widen(Half{static_cast<uint16_t>(bits + 1)});
    if (std::isfinite(value) && std::isfinite(next))
      REQUIRE(to_half((value + next) / 2).bits == bits + bits % 2);
  }
  CHECK(widen(Half{0x3c00}) == 1);
  CHECK(widen(to_half(65519)) == 65504);
  CHECK(std::isinf(widen(to_half(65520))));
  CHECK(std::isnan(widen(to_half(NAN))));
}

TEST_CASE("integer arithmetic is defined for every operand") {
  CHECK(apply<int32_t>({Function::divide}, 7, 0) == 0);
  CHECK(apply<int32_t>({Function::divide}, INT32_MIN, -1) == INT32_MIN);
  CHECK(apply<int32_t>({Function::divide}, -7, 2) == -3);
  CHECK(apply<int32_t>({Function::modulo}, -7, 2) == 1);
  CHECK(apply<int32_t>({Function::remainder}, -7, 2) == -1);
  CHECK(apply<int32_t>({Function::add}, INT32_MAX, 1) == INT32_MIN);
  CHECK(apply<int64_t>({Function::power}, 3, 39) == 4052555153018976267);
  CHECK(apply<int32_t>({Function::shift_left}, 1, 32) == 0);
  CHECK(apply<int32_t>({Function::shift_right}, -8, 1) == -4);
  CHECK(apply<int32_t>({Function::shift_right}, -8, 40) == -1);
  CHECK(convert<int32_t>(NAN) == 0);
  CHECK(convert<int64_t>(-2.9F) == -2);
}

}  // namespace
}  // namespace pipit::scalar
