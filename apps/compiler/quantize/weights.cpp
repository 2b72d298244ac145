#include "apps/compiler/quantize/weights.h"

#include <algorithm>
#include <cmath>

namespace pipit::compiler {
namespace {

float largest_of(std::span<const float> weights) {
  float largest = 0;
  for (const float weight : weights) largest = std::max(largest, std::abs(weight));
  return largest;
}

}  // namespace

std::optional<float> step_of(std::span<const float> weights) {
  const float largest = largest_of(weights);
  for (int count = 128; count > 0; --count) {
    const float step = largest > 0 ? largest / static_cast<float>(count) : 1;
    // Far more than f32 loses on the way, and far less than chance would leave.
    constexpr float slack = 1e-4F;
    const auto is_multiple = [&](float weight) {
      const float steps = weight / step;
      return std::abs(steps - std::rint(steps)) <= slack && steps < 127.5F;
    };
    if (std::ranges::all_of(weights, is_multiple)) return step;
  }
  return std::nullopt;
}

std::optional<IntegerWeights> integers_of(const Constant& reals, int64_t outputs) {
  const size_t depth = reals.bytes().size() / sizeof(float) / outputs;
  IntegerWeights result{
      Constant::allocate(DataType::i8, {reals.layout.shape, reals.layout.strides})};
  auto* next = reinterpret_cast<int8_t*>(result.integers.bytes().data());
  for (int64_t output = 0; output < outputs; ++output) {
    const std::span own(reinterpret_cast<const float*>(reals.bytes().data()) + output * depth,
                        depth);
    const std::optional<float> step = step_of(own);
    if (!step) return std::nullopt;
    result.scales.push_back(*step);
    for (const float weight : own) *next++ = static_cast<int8_t>(std::rint(weight / *step));
  }
  return result;
}

void round_to_steps(std::span<float> weights) {
  const float step = largest_of(weights) / 127;
  for (float& weight : weights) weight = std::isnormal(step) ? std::rint(weight / step) * step : 0;
}

}  // namespace pipit::compiler
