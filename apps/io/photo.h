#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "pipit/vision.h"

namespace pipit::io {

inline constexpr uint64_t max_photo_bytes = 512 << 20;

/// An upright picture with square pixels.
struct Photo {
  int32_t width = 0, height = 0;
  /// PIPIT_GREY16 for grey of more than 8 bits, and PIPIT_RGB for everything else.
  pipit_pixel_format format = PIPIT_RGB;
  /// Line after line, with nothing between them.
  std::vector<uint8_t> pixels;

  size_t line_bytes() const { return (format == PIPIT_GREY16 ? size_t{2} : size_t{3}) * width; }
  /// The frame points into `pixels`.
  pipit_frame frame() const {
    return {.format = format, .width = width, .height = height, .planes = {pixels.data()}};
  }
};

bool names_a_photo(const std::filesystem::path& path);

/// The photos in and below a folder, by name. Hidden files and others, such as labels, are passed
/// over.
std::vector<std::filesystem::path> photos_in(const std::filesystem::path& folder);

/// Every command of both programs decodes photos with these two. They go by the contents, not by
/// the name, and throw a runtime_error that names the file and the cause.
Photo read_photo(const std::filesystem::path& path);
Photo decode_photo(std::string_view contents, const std::string& name);

}  // namespace pipit::io
