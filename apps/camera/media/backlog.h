#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "apps/camera/media/demuxer.h"

namespace pipit::camera {

/// The packets of a live source that wait for the decoder. A thread takes them in as they come, so
/// their time of arrival is known, and none piles up unseen in a socket or at the sender.
///
/// A frame needs those before it, back to a key frame. So a decoder that is too slow cannot leave
/// out single packets: it skips to the newest key frame, or waits for the next.
class Backlog {
 public:
  struct Entry {
    /// Null at the end of the source.
    Packet packet;
    Clock::time_point arrival;
    /// How many packets were dropped just before this one.
    int64_t skipped = 0;
  };

  /// Only this object's thread may use `demuxer` from here on. Its `should_stop` must say so before
  /// this object is destroyed.
  explicit Backlog(Demuxer& demuxer);

  /// It waits for a packet, and throws what the demuxer threw once the packets before are taken.
  Entry take();

 private:
  void take_in(Demuxer& demuxer);
  void catch_up();
  void drop(size_t count);

  /// How long a packet may wait although a later key frame has come.
  Clock::duration grace_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Entry> entries_;
  int64_t bytes_ = 0, skipped_ = 0;
  bool needs_key_frame_ = false, has_ended_ = false;
  std::exception_ptr failure_;

  // Last, so that it stops before the rest is destroyed.
  std::jthread thread_;
};

}  // namespace pipit::camera
