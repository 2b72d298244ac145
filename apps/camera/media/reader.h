#pragma once

#include <atomic>
#include <optional>
#include <utility>

#include "apps/camera/media/backlog.h"

namespace pipit::camera {

/// Decodes one device, stream, video or photo.
class Reader {
 public:
  /// A call that is waiting gives up as soon as `should_stop` says so. Other threads call it too.
  Reader(const std::string& source, const std::string& camera_size,
         std::function<bool()> should_stop);
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() { is_closing_ = true; }

  /// Without a picture at the end. It passes over damage in a video, and throws if it cannot go on.
  Shot read();

  /// The first damage that it passed over, or nothing.
  const std::string& damage() const { return damage_; }
  /// 0 where they are not known.
  int64_t frame_count() const { return frame_count_; }
  double frame_rate() const { return frame_rate_; }
  bool is_live() const { return is_live_; }
  /// How many frames of a live source it has left out, since the last call, in order to keep up.
  int64_t take_skipped() { return std::exchange(skipped_, 0); }

 private:
  void open_decoder(const Demuxer& demuxer);
  Packet next_packet();
  Packet next_live_packet(Backlog& backlog);
  void note(int code);
  void note(const std::string& cause);
  double advance_to(int64_t stamp);
  Shot make_shot(const AVFrame& decoded);

  std::string name_, doing_, damage_;
  Shot photo_;
  Codec decoder_;
  Converter converter_;
  AVRational time_base_{}, pixel_aspect_{};
  double frame_rate_ = 0, time_ = 0;
  int64_t frame_count_ = 1, frames_ = 0, skipped_ = 0, last_stamp_ = AV_NOPTS_VALUE;
  /// A live source whose packets give no frame by then counts as lost.
  Clock::time_point deadline_;
  /// The key frame with which a live source goes on after packets were dropped.
  Packet after_gap_;
  bool is_live_ = false;

  // Each of these uses those before it.
  std::atomic<bool> is_closing_ = false;
  std::unique_ptr<Demuxer> demuxer_;
  std::unique_ptr<Backlog> backlog_;
};

}  // namespace pipit::camera
