#include "apps/camera/media/capture.h"

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "apps/camera/media/address.h"
#include "apps/camera/remark.h"
#include "apps/cli/failure.h"

namespace pipit::camera {
namespace {

namespace fs = std::filesystem;
using Seconds = std::chrono::duration<double>;

}  // namespace

bool is_folder_of_photos(const std::string& source) {
  return !is_url(source) && fs::is_directory(source);
}

std::vector<fs::path> photos_directly_in(const fs::path& folder) {
  std::vector<fs::path> photos;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (!entry.is_directory() && !name.starts_with('.') && io::names_a_photo(name))
      photos.push_back(entry.path());
  }
  std::ranges::sort(photos);
  return photos;
}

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
    if (is_folder_of_photos(settings_.source)) {
      read_folder();
    } else if (may_be_live(settings_.source)) {
      keep_reading();
    } else {
      Reader reader(settings_.source, settings_.size, [this] { return should_stop(); });
      read_recording(reader);
    }
  } catch (const std::exception& failure) {
    if (!should_stop()) update([&] { totals_.problems.emplace_back(failure.what()); });
  }
  update([&] { has_ended_ = true; });
}

void Capture::read_folder() {
  const std::vector<fs::path> photos = photos_directly_in(settings_.source);
  if (photos.empty()) cli::fail("the folder {} has no photos", settings_.source);
  update([&] {
    totals_.expected = std::ssize(photos);
    totals_.frame_rate = 1;
  });
  for (const fs::path& photo : photos) {
    if (should_stop()) return;
    try {
      Shot shot = shot_of(io::read_photo(photo), photo);
      shot.time = static_cast<double>(handed_over_);
      hand_over(std::move(shot));
    } catch (const std::runtime_error& failure) {
      update([&] { totals_.problems.emplace_back(failure.what()); });
    }
  }
}

void Capture::read_recording(Reader& reader) {
  update([&] {
    totals_.frame_rate = reader.frame_rate();
    totals_.expected = reader.frame_count();
  });
  for (Shot shot = reader.read(); shot.picture && !should_stop(); shot = reader.read())
    hand_over(std::move(shot));
  if (!reader.damage().empty())
    cli::fail("{} is damaged: {}", without_password(settings_.source), reader.damage());
}

void Capture::read_live(Reader& reader) {
  update([&] {
    totals_.is_live = true;
    totals_.frame_rate = reader.frame_rate();
  });
  for (Shot shot = reader.read(); shot.picture && !should_stop(); shot = reader.read()) {
    const Clock::time_point now = Clock::now();
    const bool is_first = handed_over_ == 0, was_away = is_away();
    away_since_ = Clock::time_point::max();
    if (was_away)
      remark("pipit-camera: {} to {}\n", is_first ? "connected" : "reconnected",
             without_password(settings_.source));
    update([&] {
      totals_.dropped += reader.take_skipped();
      if (was_away && !is_first) ++totals_.reconnections;
    });
    // A stream's own clock starts again when the stream does.
    if (is_first) first_frame_ = now;
    shot.time = Seconds(now - first_frame_).count();
    hand_over(std::move(shot));
  }
}

bool Capture::has_waited_enough() const {
  const Clock::time_point since = away_since_, now = Clock::now();
  return since <= now && Seconds(now - since).count() >= settings_.reconnect_seconds;
}

void Capture::keep_reading() {
  const std::string name = without_password(settings_.source);
  std::string cause;
  for (; !should_stop(); std::this_thread::sleep_for(Seconds(0.25))) {
    bool is_recording = false;
    try {
      Reader reader(settings_.source, settings_.size,
                    [this] { return should_stop() || has_waited_enough(); });
      is_recording = !reader.is_live() && handed_over_ == 0;
      if (is_recording) {
        away_since_ = Clock::time_point::max();
        read_recording(reader);
        return;
      }
      read_live(reader);
      cause = name + " has ended";
    } catch (const std::runtime_error& failure) {
      const bool is_wrong = dynamic_cast<const WrongSource*>(&failure) != nullptr;
      if (is_recording || (is_wrong && handed_over_ == 0)) throw;
      // A try that was cut short tells less than the one before it.
      if (!has_waited_enough()) cause = failure.what();
    }
    if (should_stop()) return;
    if (!is_away()) start_waiting(cause);
    if (!has_waited_enough()) continue;
    if (handed_over_ == 0)
      cli::fail("{}; it did not come up within {} s", cause, settings_.reconnect_seconds);
    cli::fail("{} was lost, and did not come back within {} s", name, settings_.reconnect_seconds);
  }
}

void Capture::start_waiting(const std::string& cause) {
  away_since_ = Clock::now();
  if (handed_over_ > 0) {
    remark("pipit-camera: {}; reconnecting\n", cause);
  } else if (settings_.reconnect_seconds > 0) {
    remark("pipit-camera: {}; trying again for {} s\n", cause, settings_.reconnect_seconds);
  }
}

}  // namespace pipit::camera
