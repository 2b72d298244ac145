#pragma once

#include "apps/compiler/quantize/recipe.h"

namespace pipit::compiler {

/// Of one tensor over the samples, which it is shown twice: first to `span`, and then to `count`.
class Statistics {
 public:
  Statistics(const Shape& shape, int channel_axis);

  /// Both take the tensor in row-major order.
  void span(std::span<const float> values);
  void count(std::span<const float> values);

  /// Nothing for a tensor that was not always finite, or was always zero.
  std::optional<InputFacts> facts() const;

 private:
  static constexpr int bins = 2048;
  double squared_error(float low, float high) const;

  int64_t channel_run_;
  std::vector<double> sums_;
  double values_in_channel_ = 0;
  float low_ = 0, high_ = 0;
  /// Of all but zeros, which every grid has.
  std::vector<double> histogram_ = std::vector<double>(bins);
};

}  // namespace pipit::compiler
