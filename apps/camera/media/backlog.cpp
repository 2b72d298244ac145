#include "apps/camera/media/backlog.h"

#include <algorithm>
#include <utility>

namespace pipit::camera {
namespace {

using namespace std::chrono_literals;

/// A network delivers packets in bursts, which a fast enough decoder works off within this time.
constexpr auto burst = 250ms;
/// Past either of these, everything that waits is dropped, although no key frame has come.
constexpr auto max_wait = 2s;
constexpr int64_t max_bytes = 256 << 20;

bool is_key(const Backlog::Entry& entry) { return (entry.packet->flags & AV_PKT_FLAG_KEY) != 0; }

bool has_only_key_frames(const AVCodec& codec) {
  return (avcodec_descriptor_get(codec.id)->props & AV_CODEC_PROP_INTRA_ONLY) != 0;
}

}  // namespace

Backlog::Backlog(Demuxer& demuxer)
    : grace_(has_only_key_frames(demuxer.codec()) ? 0ms : burst),
      thread_([this, &demuxer] { take_in(demuxer); }) {}

void Backlog::take_in(Demuxer& demuxer) {
  std::exception_ptr failure;
  try {
    while (Packet packet = demuxer.read()) {
      const std::scoped_lock lock(mutex_);
      bytes_ += packet->size;
      entries_.push_back({std::move(packet), Clock::now()});
      catch_up();
      changed_.notify_one();
    }
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  const std::scoped_lock lock(mutex_);
  failure_ = failure;
  has_ended_ = true;
  changed_.notify_one();
}

void Backlog::drop(size_t count) {
  for (; count > 0; --count, ++skipped_) {
    bytes_ -= entries_.front().packet->size;
    entries_.pop_front();
  }
}

void Backlog::catch_up() {
  const auto has_waited = [this](Clock::duration time) {
    return !entries_.empty() && Clock::now() - entries_.front().arrival >= time;
  };
  if (needs_key_frame_ || has_waited(grace_) || bytes_ > max_bytes) {
    const auto newest_key = std::find_if(entries_.rbegin(), entries_.rend(), is_key);
    if (newest_key != entries_.rend()) {
      drop(entries_.rend() - newest_key - 1);
      needs_key_frame_ = false;
    }
  }
  if (needs_key_frame_ || has_waited(max_wait) || (bytes_ > max_bytes && entries_.size() > 1)) {
    drop(entries_.size());
    needs_key_frame_ = true;
  }
}

Backlog::Entry Backlog::take() {
  std::unique_lock lock(mutex_);
  catch_up();
  // A stream with no further key frame counts as ended, since a new connection starts with one.
  changed_.wait_for(lock, key_frame_patience, [this] { return !entries_.empty() || has_ended_; });
  if (entries_.empty()) {
    if (failure_) std::rethrow_exception(failure_);
    return {.skipped = std::exchange(skipped_, 0)};
  }
  Entry entry = std::move(entries_.front());
  entries_.pop_front();
  bytes_ -= entry.packet->size;
  entry.skipped = std::exchange(skipped_, 0);
  return entry;
}

}  // namespace pipit::camera
