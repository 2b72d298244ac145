#include "apps/camera/media/capture.h"

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "apps/camera/media/writer.h"
#include "apps/camera/remark.h"
#include "apps/cli/failure.h"

namespace pipit::camera {
namespace {

namespace fs = std::filesystem;
using Seconds = std::chrono::duration<double>;

std::vector<fs::path> photos_in(const fs::path& folder) {
  std::vector<fs::path> photos;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (!entry.is_directory() && !name.starts_with('.') &&
        (names_a_photo(name) || av_match_ext(name.c_str(), "gif,avif,heic,heif") != 0))
      photos.push_back(entry.path());
  }
  std::ranges::sort(photos);
  return photos;
}

}  // namespace

Capture::Capture(CaptureSettings settings, std::function<bool()> is_interrupted)
    : settings_(std::move(settings)),
      is_interrupted_(std::move(is_interrupted)),
      thread_([this](std::stop_token stop) {
        stop_ = std::move(stop);
        run();
      }) {}

Capture::~Capture() {
  // Only a signal ends a read that waits on a pipe.
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) {};
  sigaction(SIGURG, &action, nullptr);
  thread_.request_stop();
  std::unique_lock lock(mutex_);
  while (!changed_.wait_for(lock, Seconds(0.1), [&] { return has_ended_; }))
    pthread_kill(thread_.native_handle(), SIGURG);
}

template <class Change>
void Capture::update(const Change& change) {
  {
    const std::scoped_lock lock(mutex_);
    change();
  }
  changed_.notify_all();
}

Shot Capture::next() {
  std::unique_lock lock(mutex_);
  // A signal handler cannot notify, so this looks up now and then.
  while (!changed_.wait_for(lock, Seconds(0.1),
                            [&] { return !shots_.empty() || has_ended_ || is_interrupted_(); })) {
  }
  if (shots_.empty()) return {};
  Shot shot = std::move(shots_.front());
  shots_.pop_front();
  changed_.notify_all();
  return shot;
}

Capture::Totals Capture::totals() const {
  const std::scoped_lock lock(mutex_);
  return totals_;
}

void Capture::hand_over(Shot shot) {
  std::unique_lock lock(mutex_);
  if (totals_.is_live) {
    totals_.dropped += std::ssize(shots_);
    shots_.clear();
  }
  changed_.wait(lock, stop_, [&] { return shots_.size() < 2; });
  shots_.push_back(std::move(shot));
  ++handed_over_;
  changed_.notify_all();
}

void Capture::run() {
  try {
    !is_url(settings_.source) && fs::is_directory(settings_.source) ? read_folder() : read_source();
  } catch (const std::exception& failure) {
    if (!should_stop()) update([&] { totals_.problems.emplace_back(failure.what()); });
  }
  update([&] { has_ended_ = true; });
}

void Capture::read_folder() {
  const std::vector<fs::path> photos = photos_in(settings_.source);
  if (photos.empty()) cli::fail("the folder {} has no photos", settings_.source);
  update([&] { totals_.expected = std::ssize(photos); });
  for (const fs::path& photo : photos) {
    try {
      Reader reader(photo, "", [this] { return should_stop(); });
      read_recording(reader, photo, false);
    } catch (const std::runtime_error& failure) {
      if (!should_stop()) update([&] { totals_.problems.emplace_back(failure.what()); });
    }
    if (should_stop()) return;
  }
}

void Capture::read_source() {
  std::optional<Reader> reader(std::in_place, settings_.source, settings_.size,
                               [this] { return should_stop(); });
  update([&] { totals_.is_live = reader->is_live(); });
  reader->is_live() ? read_live(reader)
                    : read_recording(*reader, without_password(settings_.source), true);
}

void Capture::read_recording(Reader& reader, const std::string& name, bool is_alone) {
  update([&] {
    totals_.frame_rate = is_alone ? reader.frame_rate() : 1;
    if (is_alone) totals_.expected = reader.frame_count();
  });
  for (Shot shot = reader.read(); shot.picture && !should_stop(); shot = reader.read()) {
    if (!is_alone) shot.time = static_cast<double>(handed_over_);
    hand_over(std::move(shot));
  }
  if (!reader.damage().empty()) cli::fail("{} is damaged: {}", name, reader.damage());
}

void Capture::read_live(std::optional<Reader>& reader) {
  const std::string name = without_password(settings_.source);
  Clock::time_point first, latest;
  for (bool is_lost = false; !should_stop(); std::this_thread::sleep_for(Seconds(0.25))) {
    std::string cause = name + " has ended";
    try {
      if (!reader) {
        reader.emplace(settings_.source, settings_.size, [&] {
          return should_stop() ||
                 (is_lost && Seconds(Clock::now() - latest).count() > settings_.reconnect_seconds);
        });
      }
      update([&] { totals_.frame_rate = reader->frame_rate(); });
      for (Shot shot = reader->read(); shot.picture; shot = reader->read()) {
        if (std::exchange(is_lost, false)) {
          remark("pipit-camera: reconnected to {}\n", name);
          update([&] { ++totals_.reconnections; });
        }
        // A stream's own clock starts again when the stream does.
        shot.arrival = latest = Clock::now();
        if (handed_over_ == 0) first = latest;
        shot.time = Seconds(latest - first).count();
        hand_over(std::move(shot));
      }
    } catch (const std::runtime_error& failure) {
      reader.reset();
      if (handed_over_ == 0 || should_stop()) throw;
      cause = failure.what();
    }
    reader.reset();
    if (!std::exchange(is_lost, true)) {
      remark("pipit-camera: {}; reconnecting\n", cause);
      latest = Clock::now();
    }
    if (Seconds(Clock::now() - latest).count() >= settings_.reconnect_seconds)
      cli::fail("{} was lost, and did not come back within {} s", name,
                settings_.reconnect_seconds);
  }
}

}  // namespace pipit::camera
