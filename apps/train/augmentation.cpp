#include "apps/train/augmentation.h"

#include <algorithm>
#include <vector>

namespace pipit::train {

void shift_at_random(std::span<std::byte> picture, const pipit_shape& shape, std::mt19937& random) {
  std::vector<std::byte> source;
  // The bytes of one whole run along the axis.
  int64_t run = std::ssize(picture);
  for (const int64_t extent : std::span(shape.dims, shape.rank)) {
    // This rounds to 0 for the batch of one and for the channels, so those stay in place.
    const int64_t reach = (extent + 7) / 14, stride = run / extent;
    if (const int64_t shift = static_cast<int64_t>(random() % (2 * reach + 1)) - reach;
        shift != 0) {
      source.assign(picture.begin(), picture.end());
      for (int64_t start = 0; start < std::ssize(picture); start += run) {
        for (int64_t index = 0; index < extent; ++index) {
          const int64_t from = std::clamp<int64_t>(index + shift, 0, extent - 1);
          std::copy_n(&source[start + from * stride], stride, &picture[start + index * stride]);
        }
      }
    }
    run = stride;
  }
}

}  // namespace pipit::train
