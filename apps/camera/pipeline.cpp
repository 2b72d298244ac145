#include "apps/camera/pipeline.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstring>

#include "apps/camera/draw.h"
#include "apps/camera/remark.h"
#include "apps/camera/report.h"
#include "apps/cli/failure.h"

namespace pipit::camera {
namespace {

namespace fs = std::filesystem;

template <class Duration>
double seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

std::atomic<bool>& is_interrupted() {
  static constinit std::atomic<bool> flag = false;
  return flag;
}

/// The first Ctrl-C ends the loop, so that the output is closed. A second ends the program.
void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { is_interrupted() = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
  // A closed pipe or a file at its size limit then fails a write, and gets a message.
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
}

bool names_a_folder(const std::string& name) {
  return !is_url(name) && (fs::is_directory(name) || !fs::path(name).has_extension());
}

void print(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0)
    cli::fail("cannot write the results: {}", std::strerror(errno));
}

}  // namespace

Pipeline::Pipeline(PipelineSettings settings) : settings_(std::move(settings)) {
  for (std::string* name : {&settings_.capture.source, &settings_.output}) {
    if (constexpr std::string_view scheme = "file://"; name->starts_with(scheme))
      name->erase(0, scheme.size());
  }
  start_ffmpeg();
  catch_interrupts();
  if (!settings_.output.empty()) prepare_output();
  capture_ = std::make_unique<Capture>(settings_.capture, [] { return is_interrupted().load(); });
}

void Pipeline::prepare_output() {
  const std::string &source = settings_.capture.source, &output = settings_.output;
  const bool is_folder = names_a_folder(output);
  std::error_code unrelated;
  if (fs::equivalent(source, output, unrelated) ||
      (is_folder && fs::equivalent(source, output / fs::path(source).filename(), unrelated)))
    cli::fail("-o would overwrite {}", source);
  if (!is_folder && names_a_photo(output) && fs::is_directory(source, unrelated))
    cli::fail("-o needs a folder or a video for the photos of {}", source);
  if (!is_folder && !names_a_photo(output)) video_.emplace(output);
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
  if (settings_.prints_json) {
    print(as_json(frames_, shot_, findings));
  } else if (!shot_.photo.empty()) {
    print(as_list(shot_, findings));
  }
  lap("printing");
  if (!settings_.output.empty()) write(findings);
  ++frames_;
  show_progress();
}

void Pipeline::write(const Findings& findings) {
  const Frame picture = converter_.convert(
      *shot_.picture, fmt::format("format={}", static_cast<int>(AV_PIX_FMT_RGB32)));
  expect(av_frame_make_writable(picture.get()), "cannot draw");
  draw(*picture, findings,
       shot_.photo.empty() ? fmt::format("{:.1f} frames/s", 1 / seconds_per_frame_) : "");
  lap("drawing");
  if (video_) {
    const Capture::Totals totals = capture_->totals();
    video_->write(*picture, shot_.time, totals.frame_rate, totals.is_live);
  } else if (names_a_folder(settings_.output)) {
    const std::string own = fs::path(shot_.photo).filename();
    std::error_code failure;
    fs::create_directories(settings_.output, failure);
    if (failure) cli::fail("cannot make the folder {}: {}", settings_.output, failure.message());
    write_photo(
        fs::path(settings_.output) / (names_a_photo(own) ? own : fmt::format("{:06}.jpg", frames_)),
        *picture);
  } else {
    write_photo(settings_.output, *picture);
  }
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
  if (video_) video_->finish();
  const Capture::Totals totals = capture_->totals();
  if (frames_ > 0) print_times(totals);
  if (!totals.problems.empty()) cli::fail("{}", fmt::join(totals.problems, "\n  "));
}

}  // namespace pipit::camera
