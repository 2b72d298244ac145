// What a pixel of a model's input is, given a frame: a weighted sum of the frame's pixels, each of
// them converted to RGB and clamped first.
#pragma once

#include "kernels/scalar/convert.h"
#include "pipit/vision.h"

namespace pipit::scalar {

using Colour = std::array<float, 3>;

/// 65535 / 255: the levels of a 16-bit sample that make one level of an 8-bit sample.
inline constexpr float levels_per_byte_level = 257;

/// An affine map of colours, as three rows.
struct ColourMap {
  std::array<std::array<float, 4>, 3> rows{};

  PIPIT_SCALAR float channel(int index, const Colour& from) const {
    const auto& row = rows[index];
    return row[0] * from[0] + row[1] * from[1] + row[2] * from[2] + row[3];
  }
};

/// The samples of Y, U or V; or of R, G or B.
struct Component {
  const uint8_t* data = nullptr;
  ptrdiff_t stride = 0;
  /// Bytes from one sample to the next, and 1 along an axis where two pixels share a sample.
  int32_t step = 1, halves_x = 0, halves_y = 0;

  PIPIT_SCALAR const uint8_t* at(ptrdiff_t x, ptrdiff_t y) const {
    return data + (y >> halves_y) * stride + (x >> halves_x) * step;
  }
};

/// The frame's pixels under one of the input's, along one axis. Their weights form a triangle.
struct Taps {
  int32_t first = 0, count = 0;
  /// The first one's place and the step to the next, where the triangle reaches from -1 to 1.
  float place = 0, step = 0;
  float height = 1;

  PIPIT_SCALAR float weight(int32_t index) const {
    return height * (1 - std::abs(place + static_cast<float>(index) * step));
  }
};

/// `size` pixels of the frame from `first` on become `scaled` pixels of the input from `offset` on.
/// Those may reach past either end of its `extent`.
struct FrameAxis {
  int32_t first = 0, size = 0, offset = 0, scaled = 0, extent = 0;
  /// Half of the triangle's base, in the frame's pixels.
  float reach = 1;

  PIPIT_SCALAR bool covers(int32_t position) const {
    return position >= offset && position < offset + scaled;
  }

  PIPIT_SCALAR Taps taps_at(int32_t position) const {
    const double centre = (position - offset + 0.5) * size / scaled - 0.5;
    const int32_t low = maximum(static_cast<int32_t>(std::floor(centre - reach)) + 1, 0),
                  end = minimum(static_cast<int32_t>(std::ceil(centre + reach)), size);
    Taps taps{first + low, end - low, static_cast<float>(low - centre) / reach, 1 / reach};
    float total = 0;
    for (int32_t index = 0; index < taps.count; ++index) total += taps.weight(index);
    taps.height = 1 / total;
    return taps;
  }
};

struct FramePlan {
  pipit_pixel_format format = PIPIT_RGB;
  int32_t frame_width = 0;
  std::array<Component, 3> components;
  /// For YUV: luma below `black` counts as that.
  ColourMap to_rgb;
  float black = 0;

  FrameAxis across, down;
  /// The grey of the input's pixels that the frame does not cover.
  float fill = 0;

  ColourMap to_input;
  std::byte* input = nullptr;
  DataType type = DataType::f32;
  int32_t channels = 3;
  /// In elements.
  ptrdiff_t pixel_stride = 1, channel_stride = 1;

  PIPIT_SCALAR bool is_yuv() const { return format < PIPIT_RGB; }

  PIPIT_SCALAR Colour read(int32_t x, int32_t y) const {
    if (format == PIPIT_GREY16) {
      const uint8_t* const bytes = components[0].at(x, y);
      const float grey = static_cast<float>(bytes[0] + 256 * bytes[1]) / levels_per_byte_level;
      return {grey, grey, grey};
    }
    Colour stored{}, rgb{};
    for (int index = 0; index < 3; ++index) stored[index] = *components[index].at(x, y);
    if (!is_yuv()) return stored;
    stored[0] = maximum(stored[0], black);
    for (int index = 0; index < 3; ++index)
      rgb[index] = clamp(to_rgb.channel(index, stored), 0.0F, 255.0F);
    return rgb;
  }

  /// `pixel` counts through the input's image.
  PIPIT_SCALAR void write(ptrdiff_t pixel, const Colour& rgb) const {
    for (int channel = 0; channel < channels; ++channel) {
      const float value = to_input.channel(channel, rgb);
      const ptrdiff_t at = pixel * pixel_stride + channel * channel_stride;
      switch (type) {
        case DataType::f16: reinterpret_cast<Half*>(input)[at] = to_half(value); break;
        case DataType::u8:
          reinterpret_cast<uint8_t*>(input)[at] = static_cast<uint8_t>(rounded(value, 0, 255));
          break;
        case DataType::i8:
          reinterpret_cast<int8_t*>(input)[at] = static_cast<int8_t>(rounded(value, -128, 127));
          break;
        case DataType::i32:
          reinterpret_cast<int32_t*>(input)[at] = rounded(value, -0x1p30F, 0x1p30F);
          break;
        default: reinterpret_cast<float*>(input)[at] = value;
      }
    }
  }

  PIPIT_SCALAR Colour sample(int32_t x, int32_t y) const {
    if (!across.covers(x) || !down.covers(y)) return {fill, fill, fill};
    const Taps columns = across.taps_at(x), lines = down.taps_at(y);
    Colour sum{};
    for (int32_t line = 0; line < lines.count; ++line) {
      Colour own{};
      for (int32_t column = 0; column < columns.count; ++column) {
        const Colour rgb = read(columns.first + column, lines.first + line);
        for (int index = 0; index < 3; ++index) own[index] += columns.weight(column) * rgb[index];
      }
      for (int index = 0; index < 3; ++index) sum[index] += lines.weight(line) * own[index];
    }
    return sum;
  }

 private:
  PIPIT_SCALAR static int32_t rounded(float value, float low, float high) {
    return static_cast<int32_t>(std::rint(value > low ? minimum(value, high) : low));
  }
};

}  // namespace pipit::scalar
