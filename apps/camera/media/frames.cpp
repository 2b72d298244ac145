#include "apps/camera/media/frames.h"

#include <filesystem>

#include "apps/camera/media/reader.h"
#include "apps/cli/failure.h"

namespace pipit::camera {

void print_frames(const std::string& video, int count) {
  if (!std::filesystem::is_regular_file(video)) cli::fail("{} is not a file", video);
  start_ffmpeg();
  const auto never = [] { return false; };
  // Many containers do not say how many frames they have.
  int64_t frames = 0;
  for (Reader reader(video, "", never); reader.read().picture;) ++frames;

  Reader reader(video, "", never);
  Converter converter;
  const int64_t wanted = std::min<int64_t>(count, frames);
  for (int64_t index = 0, taken = 0; taken < wanted; ++index) {
    const Shot shot = reader.read();
    if (!shot.picture) break;
    if (index < taken * frames / wanted) continue;
    ++taken;
    const Frame rgb = converter.convert(*shot.picture, "format=rgb24");
    const std::array<int32_t, 2> size{rgb->width, rgb->height};
    std::fwrite(size.data(), sizeof size, 1, stdout);
    for (ptrdiff_t line = 0; line < rgb->height; ++line)
      std::fwrite(rgb->data[0] + line * rgb->linesize[0], 3, rgb->width, stdout);
  }
  if (!reader.damage().empty()) cli::fail("{} is damaged: {}", video, reader.damage());
}

}  // namespace pipit::camera
