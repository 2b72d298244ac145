#pragma once

#include <filesystem>
#include <functional>

#include "apps/camera/media/converter.h"

namespace pipit::camera {

/// Whether the name's extension is that of a format that `write_photo` has.
bool can_write_photo(const std::string& name);

/// The file appears whole, or not at all.
void write_photo(const std::filesystem::path& path, const AVFrame& picture);

/// Writes a video or a stream, in the format that its name suggests and at its first frame's size.
class VideoWriter {
 public:
  /// It throws for a file that must not be written.
  using Guard = std::function<void(const std::filesystem::path&)>;

  /// It fails at once on a format that it does not know, but opens nothing before the first frame.
  /// `guard` sees each further file that the format writes, such as the segments of a playlist.
  VideoWriter(std::string name, Guard guard);
  VideoWriter(const VideoWriter&) = delete;
  VideoWriter& operator=(const VideoWriter&) = delete;
  /// After a failure elsewhere, it still finishes the video if it can.
  ~VideoWriter();

  /// An endless video gets no index, which would grow in memory until the end.
  void write(const AVFrame& picture, double time, double frame_rate, bool is_endless);
  void finish();

 private:
  struct Release {
    void operator()(AVFormatContext* output) const;
  };

  static int open_further_file(AVFormatContext* output, AVIOContext** file, const char* url,
                               int flags, AVDictionary** settings);
  void check(int code) const;
  Frame fit(const AVFrame& picture);
  void open(const AVFrame& picture, double frame_rate, bool is_endless);
  void encode(const AVFrame* frame);

  std::string name_, doing_;
  Guard guard_;
  /// What the guard threw, which cannot pass through FFmpeg.
  std::exception_ptr refusal_;
  decltype(AVFormatContext::io_open) open_file_ = nullptr;
  std::unique_ptr<AVFormatContext, Release> output_;
  Codec encoder_;
  Converter converter_;
  /// The size of the first picture.
  int width_ = 0, height_ = 0;
  int64_t last_stamp_ = -1;
  /// The milliseconds that were cut from long pauses.
  double left_out_ = 0;
  bool is_finished_ = false;
};

}  // namespace pipit::camera
