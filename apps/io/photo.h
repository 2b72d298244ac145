#pragma once

#include <filesystem>
#include <vector>

namespace pipit::io {

struct Photo {
  int32_t width = 0, height = 0;
  /// [height, width, RGB]
  std::vector<uint8_t> pixels;
};

/// It is turned upright.
Photo read_photo(const std::filesystem::path& path);

}  // namespace pipit::io
