#pragma once

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <random>

namespace pipit::test {

/// Seeded choices that favour the values at which arithmetic goes wrong.
class Dice {
 public:
  explicit Dice(uint32_t seed) : numbers_(seed) { numbers_.discard(2); }

  int32_t below(size_t count) { return static_cast<int32_t>((numbers_() >> 4) % count); }
  bool one_in(int count) { return below(count) == 0; }

  template <class T>
  T among(std::initializer_list<T> values) {
    return values.begin()[below(values.size())];
  }
  /// `items` is not empty.
  auto& item_of(auto& items) { return items[below(items.size())]; }
  /// Now and then one past the last.
  template <class Enum>
  Enum value_of() {
    return static_cast<Enum>(below(static_cast<int>(Enum::MAX) + 2));
  }

  /// Mostly small, and otherwise near a power of two.
  int32_t count() {
    if (!one_in(4)) return one_in(40) ? 0 : 1 + below(among({2, 4, 8, 20, 70}));
    const int64_t power = int64_t{1}
                          << (one_in(2) ? 4 + below(8) : among({15, 16, 24, 30, 31, 31}));
    return static_cast<int32_t>(
        std::min<int64_t>(power + below(3) - 1 - (one_in(3) ? below(16) : 0), INT32_MAX));
  }
  int32_t integer() { return one_in(4) ? ~count() : count(); }

  float real() {
    using Limits = std::numeric_limits<float>;
    return among({0.0F, 1.0F, 0.5F, 0.02F, 6.0F, 255.0F, 1e9F, 1e-30F, Limits::min(), Limits::max(),
                  Limits::denorm_min(), Limits::infinity(), Limits::quiet_NaN()}) *
           (one_in(3) ? -1.0F : 1.0F);
  }

 private:
  std::minstd_rand numbers_;
};

}  // namespace pipit::test
