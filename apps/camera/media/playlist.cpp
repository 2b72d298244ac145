#include "apps/camera/media/playlist.h"

extern "C" {
#include <libavutil/avstring.h>
#include <libavutil/mem.h>
}

#include <fstream>

#include "apps/camera/media/address.h"
#include "apps/camera/media/ffmpeg.h"
#include "apps/io/files.h"

namespace pipit::camera {
namespace {

/// A line names a file either whole, or in a tag such as `#EXT-X-MAP:URI="init.mp4"`.
std::string name_in_hls(const std::string& line) {
  if (!line.starts_with('#')) return line.substr(0, line.find_last_not_of(" \t\r") + 1);
  constexpr std::string_view key = "URI=\"";
  const size_t found = line.find(key), start = found + key.size();
  return found == std::string::npos ? "" : line.substr(start, line.find('"', start) - start);
}

/// A line names a file as `file 'a b.mp4'`.
std::string name_in_ffconcat(const std::string& line) {
  const char* rest = line.c_str();
  const auto next_word = [&] {
    const std::unique_ptr<char, decltype(&av_free)> word(allocated(av_get_token(&rest, " \t\r")),
                                                         av_free);
    return std::string(word.get());
  };
  return next_word() == "file" ? next_word() : "";
}

}  // namespace

void protect_with_listed_files(const std::filesystem::path& path) {
  io::protect_input(path);
  // Reading from a pipe would take the bytes away from FFmpeg.
  if (!io::size_of_regular_file(path)) return;
  std::ifstream file(path);
  std::string line;
  io::append_up_to(file, 8, line);
  const bool is_hls = line.starts_with("#EXTM3U");
  if (!is_hls && line != "ffconcat") return;
  while (std::getline(file, line)) {
    const std::string name = is_hls ? name_in_hls(line) : name_in_ffconcat(line);
    if (!name.empty()) io::protect_input(path.parent_path() / path_of(name));
  }
}

}  // namespace pipit::camera
