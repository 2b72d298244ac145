#pragma once

#include <array>
#include <functional>

#include "apps/camera/media/shot.h"

namespace pipit::camera {

/// A live source that sends no picture for this long counts as lost.
inline constexpr std::chrono::seconds patience{5};
/// The same at the start, where a stream has to reach its next key frame as well.
inline constexpr std::chrono::seconds key_frame_patience = 3 * patience;

/// The demuxer for a file that is an animated PNG or WebP, and null for anything else.
const AVInputFormat* animation_format_of(const std::string& source);

/// Opens one device, stream or file, and takes the packets of its video stream from it.
class Demuxer {
 public:
  /// A call that is waiting gives up as soon as `should_stop` says so.
  Demuxer(std::string source, const std::string& camera_size, std::function<bool()> should_stop);
  Demuxer(const Demuxer&) = delete;
  Demuxer& operator=(const Demuxer&) = delete;
  ~Demuxer() = default;

  bool is_live() const { return is_live_; }
  /// Then it has no stream, and `read_photo` takes the place of `read`.
  bool holds_a_photo() const { return holds_a_photo_; }
  io::Photo read_photo();

  /// Reading changes the stream, so only the thread that reads may look at it.
  const AVStream& stream() const { return *input_->streams[stream_index_]; }
  const AVCodec& codec() const { return *codec_; }
  /// 0 if it is not known.
  double frame_rate() const;

  /// Null at the end. A recording that breaks off ends there, and a live source throws.
  Packet read();
  /// After the end of a recording: why it ended too soon, or nothing.
  const std::string& damage() const { return damage_; }
  /// Throws a WrongSource for a file, and a runtime_error for a stream. No thread may be reading.
  [[noreturn]] void fail_without_picture() const;

 private:
  void open(const std::string& camera_size);
  void find_stream();
  Packet read_packet();
  bool should_give_up() const { return should_stop_() || Clock::now() >= deadline_; }
  void expect_answer(int code) const;
  void note_end(int code);

  std::string source_, doing_, damage_;
  std::function<bool()> should_stop_;
  Clock::time_point deadline_ = Clock::time_point::max();
  std::unique_ptr<AVFormatContext, Releaser<avformat_close_input>> input_;
  const AVCodec* codec_ = nullptr;
  /// The first two packets, where only they tell a photo from a series of them.
  std::array<Packet, 2> read_ahead_;
  int stream_index_ = 0;
  int64_t packets_ = 0;
  bool holds_a_photo_ = false, is_live_ = false;
};

}  // namespace pipit::camera
