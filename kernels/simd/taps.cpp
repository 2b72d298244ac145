#include "kernels/simd/taps.h"

namespace pipit::simd {
namespace {

/// Up to this many words, a line of a window is read as one tap, or taps would be too short to pay.
constexpr int64_t most_joined_depth = 320;

}  // namespace

template <class T>
TapTable<T>::TapTable(const PixelStep& pixels, int64_t most_rows) : most_rows_(most_rows) {
  const Tensor& input = pixels.step.inputs[0];
  const auto& [down, across] = pixels.window;
  channels_ = input.shape[input.rank - 1];
  if (std::ranges::all_of(pixels.window, &WindowAxis::is_pointwise)) return;
  const int64_t window = int64_t{down.size} * across.size;
  if (across.dilation == 1 && pixels.step.groups == 1 &&
      (window * channels_ <= most_joined_depth * per_word ||
       (channels_ <= 4 && window * channels_ <= 1024)) &&
      input.strides[0] == channels_)
    joined_ = across.size;
  taps_ = window / joined_;
}

/// One tap of `count` pixels of a line, which has no data in the padding. A joined tap that crosses
/// the image's edge is put together in the spare room.
template <class T>
void TapTable<T>::fill(const PixelStep& pixels, const PlaneOf<T>& line, int64_t first_x,
                       int64_t count, const T** starts, Cursor& cursor) const {
  const int64_t stride = pixels.window[1].stride, width = pixels.width;
  if (line.data == nullptr) {
    std::fill_n(starts, count, cursor.zeros);
    return;
  }
  const auto at_edge = [&](int64_t x) {
    if (joined_ == 1) return cursor.zeros;
    const T* const start = cursor.spare;
    for (const int64_t end = x + joined_; x < end; ++x)
      cursor.spare =
          std::copy_n(x >= 0 && x < width ? line.at(x, 0) : cursor.zeros, channels_, cursor.spare);
    return start;
  };
  int64_t first = 0;
  for (; first < count && first_x + first * stride < 0; ++first)
    starts[first] = at_edge(first_x + first * stride);
  for (; count > first && first_x + (count - 1) * stride + joined_ > width; --count)
    starts[count - 1] = at_edge(first_x + (count - 1) * stride);
  if (first == count) return;
  const T* const inside = line.at(first_x + first * stride, 0);
  const ptrdiff_t step = stride * line.row_stride;
  for (ptrdiff_t index = first, offset = 0; index < count; ++index, offset += step)
    starts[index] = inside + offset;
}

template <class T>
LeftOf<T> TapTable<T>::left_of(const PixelStep& pixels, const PlaneOf<T>& input, Range rows,
                               float* scratch) const {
  const auto piece = static_cast<int>(depth(pixels.step.groups));
  if (is_pointwise())
    return {.data = input.at(rows.first, 0), .row_stride = input.row_stride, .depth = piece};
  const auto& [down, across] = pixels.window;
  auto** const table = reinterpret_cast<const T**>(scratch + zeros_size());
  Cursor cursor{reinterpret_cast<T*>(scratch),
                reinterpret_cast<T*>(scratch + zeros_size() + table_size())};
  const T** next = table;
  for_each_matrix(rows, pixels.output_width, [&](int64_t output_line, Range run) {
    const int64_t image = output_line / pixels.output_height,
                  top = output_line % pixels.output_height * down.stride - down.pad_begin;
    const T** starts = std::exchange(next, next + run.size());
    for (int64_t tap_y = 0, y = top; tap_y < down.size; ++tap_y, y += down.dilation) {
      const bool is_inside = y >= 0 && y < pixels.height;
      const PlaneOf<T> line{
          is_inside ? input.at((image * pixels.height + y) * pixels.width, 0) : nullptr,
          input.row_stride};
      for (int64_t tap_x = 0; tap_x < across.size; tap_x += joined_, starts += most_rows_)
        fill(pixels, line, run.first * across.stride - across.pad_begin + tap_x * across.dilation,
             run.size(), starts, cursor);
    }
  });
  return {
      .starts = table, .tap_stride = most_rows_, .taps = static_cast<int>(taps_), .depth = piece};
}

template class TapTable<float>;
template class TapTable<uint8_t>;

}  // namespace pipit::simd
