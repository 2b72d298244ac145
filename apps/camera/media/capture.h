#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "apps/camera/media/reader.h"

namespace pipit::camera {

struct CaptureSettings {
  /// A V4L2 device, a URL, a video, a photo or a folder of photos.
  std::string source;
  /// Such as 1280x720, for a device.
  std::string size;
  /// How long to keep trying a live source that is not up yet, or was lost.
  double reconnect_seconds = 60;
};

bool is_folder_of_photos(const std::string& source);
/// By name. Folders inside it are passed over, so one of them may take the output.
std::vector<std::filesystem::path> photos_directly_in(const std::filesystem::path& folder);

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
  bool should_stop() const { return stop_.stop_requested() || is_interrupted_(); }
  bool is_away() const { return away_since_.load() != Clock::time_point::max(); }
  bool has_waited_enough() const;
  void run();
  void read_folder();
  void read_recording(Reader& reader);
  void read_live(Reader& reader);
  void keep_reading();
  void start_waiting(const std::string& cause);
  void hand_over(Shot shot);
  template <class Change>
  void update(const Change& change);

  CaptureSettings settings_;
  std::function<bool()> is_interrupted_;
  std::stop_token stop_;
  int64_t handed_over_ = 0;
  Clock::time_point first_frame_;
  /// While a live source is away, the time since when. The reader's own thread looks at it too.
  std::atomic<Clock::time_point> away_since_ = Clock::time_point::max();

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Shot> shots_;
  Totals totals_;
  bool has_ended_ = false;

  // Last, so that it stops before the rest is destroyed.
  std::jthread thread_;
};

}  // namespace pipit::camera
