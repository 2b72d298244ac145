#pragma once

#include <filesystem>
#include <vector>

namespace pipit::io {

struct PhotoFit {
  size_t width = 0;
  size_t height = 0;
  /// 1 for grey, 3 for RGB.
  size_t channels = 3;
  /// The share of the largest central crop of this aspect that is kept; 0 stretches the photo.
  float crop_fraction = 0;
};

/// The photo, upright and fitted with an antialiased filter: [height, width, channels] in 0..255.
std::vector<float> read_photo(const std::filesystem::path& path, const PhotoFit& fit);

}  // namespace pipit::io
