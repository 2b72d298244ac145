#pragma once

#include <cstring>
#include <utility>

#include "apps/io/photo.h"

namespace pipit::io {

/// Makes an upright photo from the lines that a file stores, one line at a time.
class Canvas {
 public:
  /// `columns` and `rows` are the stored size, and `orientation` is the EXIF value.
  Canvas(pipit_pixel_format format, size_t columns, size_t rows, int orientation)
      : photo_{.format = format} {
    // Orientations 5 to 8 store columns as lines. Within each four, the first stored pixel belongs
    // at the top left, the top right, the bottom right and the bottom left.
    const int turn = orientation >= 1 && orientation <= 8 ? orientation - 1 : 0;
    const bool is_transposed = turn >= 4, starts_right = turn % 4 == 1 || turn % 4 == 2,
               starts_below = turn % 4 >= 2;
    photo_.width = static_cast<int32_t>(is_transposed ? rows : columns);
    photo_.height = static_cast<int32_t>(is_transposed ? columns : rows);
    photo_.pixels.resize(photo_.line_bytes() * photo_.height);

    const ptrdiff_t line_bytes = photo_.line_bytes();
    pixel_bytes_ = line_bytes / photo_.width;
    line_.resize(columns * pixel_bytes_);
    start_ = (starts_right ? line_bytes - pixel_bytes_ : 0) +
             (starts_below ? line_bytes * (photo_.height - 1) : 0);
    pixel_step_ = starts_right ? -pixel_bytes_ : pixel_bytes_;
    line_step_ = starts_below ? -line_bytes : line_bytes;
    if (is_transposed) std::swap(pixel_step_, line_step_);
  }

  /// Fill this with the next stored line, and then call add_line().
  uint8_t* line() { return line_.data(); }

  void add_line() {
    uint8_t* const to = photo_.pixels.data() + start_;
    if (pixel_step_ == pixel_bytes_) {
      std::memcpy(to, line_.data(), line_.size());
    } else if (pixel_bytes_ == 3) {
      scatter<3>(to);
    } else {
      scatter<2>(to);
    }
    start_ += line_step_;
  }

  Photo finish() && { return std::move(photo_); }

 private:
  template <ptrdiff_t PixelBytes>
  void scatter(uint8_t* to) const {
    const uint8_t* const from = line_.data();
    const ptrdiff_t count = std::ssize(line_) / PixelBytes, step = pixel_step_;
    for (ptrdiff_t x = 0; x < count; ++x)
      std::memcpy(to + x * step, from + x * PixelBytes, PixelBytes);
  }

  Photo photo_;
  std::vector<uint8_t> line_;
  /// In bytes: where the next stored line begins, and how far apart its pixels and the lines go.
  ptrdiff_t start_ = 0, pixel_step_ = 0, line_step_ = 0, pixel_bytes_ = 0;
};

}  // namespace pipit::io
