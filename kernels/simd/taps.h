#pragma once

#include "kernels/simd/planes.h"

namespace pipit::simd {

/// Finds where the taps of a convolution's windows start, which makes them the rows of a product.
template <class T>
class TapTable {
 public:
  TapTable() = default;
  /// For up to `most_rows` output pixels at a time.
  TapTable(const PixelStep& pixels, int64_t most_rows);

  /// Whether the input's rows are the product's as they lie, so that there is no table.
  bool is_pointwise() const { return taps_ == 0; }
  int count() const { return is_pointwise() ? 1 : static_cast<int>(taps_); }
  int64_t scratch_floats() const { return zeros_size() + table_size() + spare_size(); }

  /// Sets what padding reads. It lasts for any number of calls to `left_of`.
  void begin(float* scratch, T zero) const {
    std::fill_n(reinterpret_cast<T*>(scratch), zeros_size() * per_word, zero);
  }
  LeftOf<T> left_of(const PixelStep& pixels, const PlaneOf<T>& input, Range rows,
                    float* scratch) const;
  /// Of a tap's piece of a row.
  int64_t depth(int32_t groups) const { return joined_ * channels_ / groups; }

 private:
  struct Cursor {
    const T* zeros;
    T* spare;
  };

  static constexpr int per_word = 4 / sizeof(T);
  static int64_t words_for(int64_t count) { return align_up(divide_up(count, per_word), 16); }

  int64_t zeros_size() const { return is_pointwise() ? 0 : words_for(joined_ * channels_); }
  int64_t table_size() const { return align_up(taps_ * most_rows_ * 2, 16); }
  int64_t spare_size() const {
    return joined_ > 1 ? words_for(most_rows_ * taps_ * joined_ * channels_) : 0;
  }

  void fill(const PixelStep& pixels, const PlaneOf<T>& line, int64_t first_x, int64_t count,
            const T** starts, Cursor& cursor) const;

  int64_t most_rows_ = 0, channels_ = 0, taps_ = 0;
  /// How many neighbouring pixels make one tap.
  int64_t joined_ = 1;
};

}  // namespace pipit::simd
