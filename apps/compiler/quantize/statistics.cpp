#include "apps/compiler/quantize/statistics.h"

#include <cmath>
#include <numeric>

#include "apps/compiler/graph/views.h"

namespace pipit::compiler {

Statistics::Statistics(const Shape& shape, int channel_axis)
    : channel_run_(extent_of(shape, channel_axis + 1, static_cast<int>(shape.size()))),
      sums_(shape[channel_axis]) {}

void Statistics::span(std::span<const float> values) {
  for (size_t first = 0, channel = 0; first < values.size();
       first += channel_run_, channel = (channel + 1) % sums_.size()) {
    for (const float value : values.subspan(first, channel_run_)) {
      low_ = std::min(low_, value);
      high_ = std::max(high_, value);
      sums_[channel] += value;
    }
  }
  values_in_channel_ += static_cast<double>(values.size()) / static_cast<double>(sums_.size());
}

void Statistics::count(std::span<const float> values) {
  const float bins_per_unit = bins / (high_ - low_);
  for (const float value : values) {
    const float bin = (value - low_) * bins_per_unit;
    if (value != 0 && bin >= 0) ++histogram_[static_cast<size_t>(std::min<float>(bin, bins - 1))];
  }
}

double Statistics::squared_error(float low, float high) const {
  // The rare large values are often the very features that a network looks for, and unseen frames
  // have larger ones still.
  constexpr double clipping_weight = 8;
  const double step = (high - low) / 255.0;
  double error = 0;
  for (int bin = 0; bin < bins; ++bin) {
    const double value = low_ + (bin + 0.5) * (high_ - low_) / bins,
                 excess = std::max({value - high, low - value, 0.0});
    error += histogram_[bin] * (step * step / 12 + clipping_weight * excess * excess);
  }
  return error;
}

std::optional<InputFacts> Statistics::facts() const {
  const double total = std::accumulate(sums_.begin(), sums_.end(), 0.0);
  if (!std::isfinite(total) || high_ - low_ < 1e-20F || high_ - low_ > 1e20F) return std::nullopt;
  float low = low_, high = high_;
  constexpr float shrink = 0.97F;
  while (squared_error(low, high * shrink) < squared_error(low, high)) high *= shrink;
  while (squared_error(low * shrink, high) < squared_error(low, high)) low *= shrink;

  const float scale = (high - low) / 255;
  InputFacts facts{{scale, static_cast<int32_t>(std::rint(-low / scale))}};
  for (const double sum : sums_)
    facts.channel_means.push_back(static_cast<float>(sum / values_in_channel_));
  return facts;
}

}  // namespace pipit::compiler
