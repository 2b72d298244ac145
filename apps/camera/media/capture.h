#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "apps/camera/media/reader.h"

namespace pipit::camera {

struct CaptureSettings {
  /// A V4L2 device, a URL, a video, a photo or a folder of photos.
  std::string source;
  /// Such as 1280x720, for a device.
  std::string size;
  /// How long to keep trying a live source that was lost.
  double reconnect_seconds = 60;
};

/// Reads a source on a thread of its own. A live one keeps only its newest frame, and reconnects; a
/// file waits until its frames are taken.
class Capture {
 public:
  struct Totals {
    /// 0 where they are not known.
    int64_t expected = 0;
    double frame_rate = 0;
    bool is_live = false;
    int64_t dropped = 0, reconnections = 0;
    /// What was passed over, or ended the source.
    std::vector<std::string> problems;
  };

  Capture(CaptureSettings settings, std::function<bool()> is_interrupted);
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture();

  /// Without a picture at the end.
  Shot next();
  Totals totals() const;

 private:
  using Clock = std::chrono::steady_clock;

  bool should_stop() const { return stop_.stop_requested() || is_interrupted_(); }
  void run();
  void read_folder();
  void read_source();
  void read_recording(Reader& reader, const std::string& name, bool is_alone);
  void read_live(std::optional<Reader>& reader);
  void hand_over(Shot shot);
  template <class Change>
  void update(const Change& change);

  CaptureSettings settings_;
  std::function<bool()> is_interrupted_;
  std::stop_token stop_;
  int64_t handed_over_ = 0;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Shot> shots_;
  Totals totals_;
  bool has_ended_ = false;

  // Last, so that it stops before the rest is destroyed.
  std::jthread thread_;
};

}  // namespace pipit::camera
