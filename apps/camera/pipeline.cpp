#include "apps/camera/pipeline.h"

#include <unistd.h>

#include <algorithm>

#include "apps/camera/draw.h"
#include "apps/camera/media/address.h"
#include "apps/camera/remark.h"
#include "apps/camera/report.h"
#include "apps/camera/signals.h"
#include "apps/camera/standard_output.h"
#include "apps/cli/failure.h"

namespace pipit::camera {
namespace {

template <class Duration>
double seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

bool is_interrupted() { return interrupt_count() > 0; }

}  // namespace

Pipeline::Pipeline(PipelineSettings settings) : settings_(std::move(settings)) {
  for (std::string* name : {&settings_.capture.source, &settings_.output}) {
    if (constexpr std::string_view scheme = "file://"; name->starts_with(scheme))
      name->erase(0, scheme.size());
  }
  const std::string& source = settings_.capture.source;
  start_ffmpeg(is_url(source) || is_url(settings_.output));
  catch_interrupts();
  if (!settings_.output.empty())
    output_ = std::make_unique<Output>(settings_.output, source, settings_.inputs);
  capture_ = std::make_unique<Capture>(settings_.capture, is_interrupted);
}

const pipit_frame* Pipeline::next() {
  if (is_interrupted() || (settings_.most_frames > 0 && frames_ == settings_.most_frames))
    return nullptr;
  shot_ = capture_->next();
  if (!shot_.picture) return nullptr;
  if (frames_ == 0) start_ = lap_start_ = last_frame_ = last_progress_ = Clock::now();
  lap("waiting for a frame");
  return &shot_.frame;
}

void Pipeline::lap(const char* stage) {
  auto found = std::ranges::find(stage_seconds_, stage, &std::pair<std::string, double>::first);
  if (found == stage_seconds_.end()) found = stage_seconds_.insert(found, {stage, 0});
  const Clock::time_point now = Clock::now();
  found->second += seconds(now - std::exchange(lap_start_, now));
}

void Pipeline::publish(const Findings& findings) {
  const double interval = seconds(lap_start_ - std::exchange(last_frame_, lap_start_));
  seconds_per_frame_ +=
      (interval - seconds_per_frame_) / static_cast<double>(std::min<int64_t>(frames_ + 1, 10));
  const std::string text = settings_.prints_json ? as_json(frames_, shot_, findings)
                           : shot_.photo.empty() ? ""
                                                 : as_list(shot_, findings);
  if (!print(text)) return;
  lap("printing");
  if (output_) write(*output_, findings);
  ++frames_;
  show_progress();
}

void Pipeline::write(Output& output, const Findings& findings) {
  const Frame picture = converter_.convert(
      *shot_.picture, fmt::format("format={}", static_cast<int>(AV_PIX_FMT_RGB32)));
  expect(av_frame_make_writable(picture.get()), "cannot draw");
  draw(*picture, findings,
       shot_.photo.empty() ? fmt::format("{:.1f} frames/s", 1 / seconds_per_frame_) : "");
  lap("drawing");
  const Capture::Totals totals = capture_->totals();
  output.write(*picture, shot_, totals.frame_rate, totals.is_live);
  lap("encoding");
}

void Pipeline::show_progress() {
  const bool is_terminal = isatty(STDERR_FILENO) != 0;
  // Results on the same terminal are progress enough.
  if (is_terminal && isatty(STDOUT_FILENO) != 0 && (settings_.prints_json || !shot_.photo.empty()))
    return;
  if (seconds(lap_start_ - last_progress_) < (is_terminal ? 0.25 : 5)) return;
  last_progress_ = lap_start_;
  const Capture::Totals totals = capture_->totals();
  const int64_t expected =
      settings_.most_frames > 0 && (totals.expected == 0 || settings_.most_frames < totals.expected)
          ? settings_.most_frames
          : totals.expected;
  remark("frame {}{}, {:.1f} frames/s{}", frames_,
         expected > 0 ? fmt::format(" of {}", expected) : "", 1 / seconds_per_frame_,
         is_terminal ? "\x1b[K\r" : "\n");
}

void Pipeline::print_times(const Capture::Totals& totals) const {
  const double total = seconds(lap_start_ - start_);
  const auto count = static_cast<double>(frames_);
  remark("{}{} frame{} in {:.2f} s, {:.1f} frames/s", isatty(STDERR_FILENO) != 0 ? "\x1b[K" : "",
         frames_, frames_ == 1 ? "" : "s", total, count / total);
  if (totals.is_live)
    remark("; {} dropped, {} reconnections", totals.dropped, totals.reconnections);
  remark("; for each:\n");
  for (const auto& [stage, sum] : stage_seconds_)
    remark("{:9.2f} ms  {}\n", 1000 * sum / count, stage);
}

void Pipeline::finish() {
  if (output_) output_->finish();
  const Capture::Totals totals = capture_->totals();
  if (frames_ > 0) print_times(totals);
  if (!totals.problems.empty()) cli::fail("{}", fmt::join(totals.problems, "\n  "));
}

}  // namespace pipit::camera
