#pragma once

#include "runtime/band.h"
#include "vision/image_input.h"

namespace pipit::vision {

/// The cells for which a dense detector gives candidates. They come level by level, with strides of
/// 8, 16, 32 and perhaps 64 pixels, and line by line within a level.
class CellGrid {
 public:
  struct Cell {
    int level;
    /// Its place within its level.
    int32_t index;
    /// Its column and line, and its side in pixels.
    float x, y, stride;
  };

  CellGrid() = default;
  explicit CellGrid(const ImageInput& input) : width_(input.width), height_(input.height) {}

  int32_t cells_in(int level) const { return across(width_, level) * across(height_, level); }

  /// Whether three or four levels have `count` candidates together, with `anchors` in each cell.
  bool has_cells(int32_t count, int32_t anchors = 1) const {
    const int32_t usual = cells_in(0) + cells_in(1) + cells_in(2);
    return count == anchors * usual || count == anchors * (usual + cells_in(3));
  }

  Cell cell_of(int32_t index) const {
    int level = 0;
    for (; index >= cells_in(level); ++level) index -= cells_in(level);
    const int32_t x = index % across(width_, level), y = index / across(width_, level);
    return {.level = level,
            .index = index,
            .x = static_cast<float>(x),
            .y = static_cast<float>(y),
            .stride = static_cast<float>(stride_of(level))};
  }

 private:
  static constexpr int32_t stride_of(int level) { return 8 << level; }
  static int32_t across(int32_t pixels, int level) {
    return static_cast<int32_t>(divide_up(pixels, stride_of(level)));
  }

  int32_t width_ = 0, height_ = 0;
};

}  // namespace pipit::vision
