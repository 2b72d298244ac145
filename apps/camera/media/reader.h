#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "apps/camera/media/converter.h"
#include "pipit/vision.h"

namespace pipit::camera {

/// An upright frame, in a format that Pipit takes.
struct Shot {
  Frame picture;
  pipit_frame frame{};
  /// In seconds since the source began.
  double time = 0;
  /// When it was decoded, if the source is live.
  std::optional<std::chrono::steady_clock::time_point> arrival;
  /// The file, if this is a photo.
  std::string photo;
};

/// A device or an address, which may yet turn out to serve a recording.
bool may_be_live(const std::string& source);

/// Decodes one device, stream, video or photo.
class Reader {
 public:
  /// A call that is waiting gives up as soon as `should_stop` says so.
  Reader(std::string source, const std::string& camera_size, std::function<bool()> should_stop);
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() = default;

  /// Without a picture at the end. It passes over damage in a video, and throws if it cannot go on.
  Shot read();

  /// The first damage that it passed over, or nothing.
  const std::string& damage() const { return damage_; }
  /// 0 where they are not known.
  int64_t frame_count() const { return is_photo_ ? 1 : stream().nb_frames; }
  double frame_rate() const;
  bool is_live() const { return is_live_; }

 private:
  using Clock = std::chrono::steady_clock;

  AVStream& stream() const { return *input_->streams[stream_index_]; }
  void open_input(const std::string& camera_size);
  void open_decoder();
  int expect_answer(int code) const;
  void feed_decoder();
  void note(int code);
  double advance_to(int64_t stamp);
  Shot make_shot(const AVFrame& decoded);

  std::string source_, doing_, damage_;
  std::function<bool()> should_stop_;
  Clock::time_point deadline_ = Clock::time_point::max();
  std::unique_ptr<AVFormatContext, Releaser<avformat_close_input>> input_;
  Codec decoder_;
  Converter converter_;
  int stream_index_ = 0;
  int64_t packets_ = 0, frames_ = 0, last_stamp_ = AV_NOPTS_VALUE;
  double time_ = 0;
  bool is_photo_ = false, is_live_ = false;
};

}  // namespace pipit::camera
