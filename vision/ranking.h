#pragma once

#include <algorithm>
#include <span>

namespace pipit::vision {

/// Keeps the best of the items that it is offered, in the caller's room.
template <class T, bool (*IsBefore)(const T&, const T&)>
class Ranking {
 public:
  explicit Ranking(std::span<T> room) : room_(room) {}

  void offer(const T& item) {
    if (count_ == room_.size()) {
      if (count_ == 0 || !IsBefore(item, room_[0])) return;
      std::ranges::pop_heap(room_.first(count_--), IsBefore);
    }
    room_[count_++] = item;
    std::ranges::push_heap(room_.first(count_), IsBefore);
  }

  /// Best first. No more can be offered.
  std::span<T> finish() {
    std::ranges::sort_heap(room_.first(count_), IsBefore);
    return room_.first(count_);
  }

 private:
  std::span<T> room_;
  size_t count_ = 0;
};

}  // namespace pipit::vision
