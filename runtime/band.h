// A band is a run of lines of a step's output. A kernel that can compute any band on its own lets
// a group of steps run band by band, so that the tensors between them never leave the cache.
#pragma once

#include <algorithm>

#include "schema/step.h"

namespace pipit {

struct Range {
  int64_t first = 0, end = 0;

  constexpr int64_t size() const { return end - first; }
};

/// For a negative `count` it gives 0 or less.
constexpr int64_t divide_up(int64_t count, int64_t size) { return (count + size - 1) / size; }

/// Part `index` of `count` items dealt into `parts`.
constexpr Range share_of(int64_t count, int64_t index, int64_t parts) {
  return {count * index / parts, count * (index + 1) / parts};
}

/// How many threads are worth waking for `work`, which counts multiply-adds or the like.
constexpr int tasks_for(int threads, int64_t items, int64_t work) {
  return static_cast<int>(std::min<int64_t>({threads, items, work / 262144 + 1}));
}

/// How the lines of a step's output depend on those of its input 0. Both are stacks of images.
struct Banding {
  /// The elements in a line. Line n is all of those from n times this on, and no others; a tensor
  /// for which that does not hold has 0.
  int64_t input_line = 0, line = 0;
  int64_t images = 1;
  /// The lines of an image. With a height of 0, the kernel does not run by bands.
  int64_t input_height = 0, height = 0;
  WindowAxis down;
  /// A band starts and ends at a multiple of this within its image, or at the image's end.
  int32_t lines_at_once = 1;
  int64_t work = 0;
  /// For each thread.
  size_t scratch_bytes = 0;

  constexpr int64_t lines() const { return images * height; }
  constexpr int64_t pieces_of_image() const { return divide_up(height, lines_at_once); }
  /// The places where a band may start.
  constexpr int64_t pieces() const { return images * pieces_of_image(); }

  constexpr Range lines_of(Range pieces) const {
    const auto start = [&](int64_t piece) {
      return piece / pieces_of_image() * height + piece % pieces_of_image() * lines_at_once;
    };
    return {start(pieces.first), start(pieces.end)};
  }

  /// The fewest pieces that hold the lines, of which there is at least one.
  constexpr Range pieces_of(Range lines) const {
    const auto holder = [&](int64_t at) {
      return at / height * pieces_of_image() + at % height / lines_at_once;
    };
    return {holder(lines.first), holder(lines.end - 1) + 1};
  }

  /// The lines of the input that the lines read, of which there is at least one.
  constexpr Range lines_under(Range lines) const {
    const auto under = [&](int64_t at, int64_t offset) {
      const int64_t y = at % height * down.stride - down.pad_begin + offset;
      return at / height * input_height + std::clamp<int64_t>(y, 0, input_height);
    };
    return {under(lines.first, 0), under(lines.end - 1, down.span())};
  }
};

/// Stands in for a dense tensor, and holds its elements from `first` on. Without data, the tensor
/// itself is meant.
struct Strip {
  std::byte* data = nullptr;
  int64_t first = 0;
};

struct Band {
  Range lines;
  Strip input, output;
  std::byte* scratch = nullptr;
};

}  // namespace pipit
