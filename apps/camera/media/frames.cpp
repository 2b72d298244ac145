#include "apps/camera/media/frames.h"

#include <filesystem>

#include "apps/camera/media/reader.h"
#include "apps/camera/standard_output.h"
#include "apps/cli/failure.h"

namespace pipit::camera {
namespace {

void print_frame(const Shot& shot, Converter& converter) {
  const bool is_deep = shot.frame.format == PIPIT_GREY16;
  const Frame picture = converter.convert(*shot.picture, is_deep ? "null" : "format=rgb24");
  const io::Photo photo{picture->width, picture->height, is_deep ? PIPIT_GREY16 : PIPIT_RGB};
  const std::array<int32_t, 3> header{photo.width, photo.height, photo.format};
  std::string bytes(reinterpret_cast<const char*>(header.data()), sizeof header);
  for (ptrdiff_t line = 0; line < photo.height; ++line)
    bytes.append(reinterpret_cast<const char*>(picture->data[0] + line * picture->linesize[0]),
                 photo.line_bytes());
  print(bytes);
}

}  // namespace

void print_frames(const std::string& video, int count) {
  if (!std::filesystem::is_regular_file(video)) cli::fail("{} is not a file", video);
  start_ffmpeg(false);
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
    print_frame(shot, converter);
  }
  if (!reader.damage().empty()) cli::fail("{} is damaged: {}", video, reader.damage());
}

}  // namespace pipit::camera
