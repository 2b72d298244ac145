#include "apps/camera/findings.h"

#include <algorithm>
#include <array>

namespace pipit::camera {

std::vector<pipit_class> shares_of(const Findings& findings, const pipit_frame& frame) {
  const MaskLookup lookup(findings, frame.width);
  std::array<int64_t, 256> pixels{};
  for (int32_t y = 0; y < frame.height; ++y)
    lookup.for_line(y, [&](size_t /*x*/, uint8_t index) { ++pixels[index]; });
  std::vector<pipit_class> shares;
  for (int32_t index = 0; const int64_t count : pixels) {
    if (count > 0)
      shares.push_back(
          {index, static_cast<float>(static_cast<double>(count) / frame.width / frame.height)});
    ++index;
  }
  std::ranges::stable_sort(shares, std::greater{}, &pipit_class::score);
  return shares;
}

}  // namespace pipit::camera
