#pragma once

#include <chrono>
#include <filesystem>
#include <optional>

#include "apps/camera/media/converter.h"

namespace pipit::camera {

/// Whether the name's extension is that of a format that `write_photo` has.
bool can_write_photo(const std::string& name);

/// The file appears whole, or not at all.
void write_photo(const std::filesystem::path& path, const AVFrame& picture);

/// Writes a video or a stream, in the format that its name suggests and at its first frame's size.
class VideoWriter {
 public:
  /// It fails at once on a format that it does not know, but opens nothing before the first frame.
  /// None of its files, such as the segments of a playlist, replaces an input. Once the program has
  /// been asked to stop, it gives up on a pipe or a stream that takes nothing more.
  explicit VideoWriter(std::string name);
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

  static int open_unless_input(AVFormatContext* output, AVIOContext** file, const char* url,
                               int flags, AVDictionary** settings);
  bool has_stalled();
  void check(int code);
  Frame fit(const AVFrame& picture);
  void open(const AVFrame& picture, double frame_rate, bool is_endless);
  void encode(const AVFrame* frame);

  std::string name_, doing_;
  /// The error about an input, which cannot pass through FFmpeg.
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
  /// Since when the present call to FFmpeg has gone on after a request to stop.
  std::optional<std::chrono::steady_clock::time_point> waiting_since_;
  bool is_finished_ = false;
};

}  // namespace pipit::camera
