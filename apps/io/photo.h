#pragma once

#include <filesystem>
#include <vector>

namespace pipit::io {

struct Photo {
  int32_t width = 0, height = 0;
  /// [height, width, RGB]
  std::vector<uint8_t> pixels;
};

bool names_a_photo(const std::filesystem::path& path);

/// The photos in and below a folder, by name. Hidden files and others, such as labels, are passed
/// over.
std::vector<std::filesystem::path> photos_in(const std::filesystem::path& folder);

/// It is turned upright.
Photo read_photo(const std::filesystem::path& path);

}  // namespace pipit::io
