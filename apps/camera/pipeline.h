#pragma once

#include "apps/camera/findings.h"
#include "apps/camera/media/capture.h"
#include "apps/camera/output.h"

namespace pipit::camera {

struct PipelineSettings {
  CaptureSettings capture;
  /// A photo, a folder for photos, a video or a URL; or nothing.
  std::string output;
  /// The other files that the program reads, which no output may replace.
  std::vector<std::filesystem::path> inputs;
  bool prints_json = false;
  /// 0 takes them all.
  int64_t most_frames = 0;
};

/// All that a sample does besides running its model: capture, drawing, output and timing.
class Pipeline {
 public:
  explicit Pipeline(PipelineSettings settings);

  /// Null at the end of the source, and after Ctrl-C. The frame lasts until the next call.
  const pipit_frame* next();
  /// Counts the time since the last lap, or since `next`, under `stage`.
  void lap(const char* stage);
  void publish(const Findings& findings);
  /// Closes the output and prints the times. It then throws if the source had problems.
  void finish();

 private:
  void write(Output& output, const Findings& findings);
  void show_progress();
  void print_times(const Capture::Totals& totals) const;

  PipelineSettings settings_;
  std::unique_ptr<Output> output_;
  std::unique_ptr<Capture> capture_;
  Converter converter_;
  Shot shot_;
  int64_t frames_ = 0;
  Clock::time_point start_, lap_start_, last_frame_, last_progress_;
  /// Smoothed over the latest frames.
  double seconds_per_frame_ = 0;
  std::vector<std::pair<std::string, double>> stage_seconds_;
};

}  // namespace pipit::camera
