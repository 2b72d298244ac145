#pragma once

#include <chrono>
#include <optional>
#include <stdexcept>

#include "apps/camera/media/converter.h"
#include "apps/io/photo.h"

namespace pipit::camera {

using Clock = std::chrono::steady_clock;

/// A frame as a player would show it, upright and with square pixels, in a format that Pipit takes.
struct Shot {
  Frame picture;
  /// It points into `picture`.
  pipit_frame frame{};
  /// In seconds since the source began.
  double time = 0;
  /// When its data came in, if the source is live.
  std::optional<Clock::time_point> arrival;
  /// The file, if this is a photo.
  std::string photo;
};

/// A fault of a source that no further try will mend, such as a wrong password.
struct WrongSource : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A frame may have the pixels of a square of this side.
inline constexpr int64_t max_square_side = 16384, max_pixels = max_square_side * max_square_side;

/// Throws a WrongSource, "`doing`: the cause", for a frame of more than `max_pixels`.
void refuse_large_frame(int64_t width, int64_t height, const std::string& doing);
/// The same for an error that FFmpeg has logged: only that tells a large frame from a damaged one.
void refuse_large_frame(const std::string& logged, const std::string& doing);

Shot shot_of(io::Photo photo, std::string name);

/// `pixel_aspect` is the width of a stored pixel over its height, or 0 if that is not known.
Shot shot_of(const AVFrame& decoded, AVRational pixel_aspect, Converter& converter,
             const std::string& doing);

}  // namespace pipit::camera
