#pragma once

#include "vision/outputs.h"

namespace pipit::vision {

/// A detector's outputs as a list of candidates, whatever its family.
class Head {
 public:
  pipit_status open(const Outputs& outputs, pipit_error* error);

  int32_t count() const { return count_; }
  /// The other families are trained to give an object one box.
  bool needs_suppression() const { return decoder_ < fb::Decoder::rows; }

  /// The candidates from `first` on that one call to `bound_scores` covers.
  static constexpr int32_t block = 256;
  /// Cheap figures that the scores of a block of candidates do not exceed.
  void bound_scores(int32_t first, std::span<float> bounds) const;
  pipit_class best_of(int32_t index) const;
  /// In the input's pixels, and without its class.
  pipit_detection box_of(int32_t index) const;

 private:
  /// The cell of one of the grids, whose cells are 8, 16, 32 or 64 pixels wide.
  struct Cell {
    int level;
    int32_t index;
    float x, y, side;
  };
  /// YuNet's outputs for one grid.
  struct Level {
    Table scores, objects, boxes, landmarks;
  };

  int32_t cells_across(int level) const;
  int32_t cells_in(int level) const;
  bool fills_grids(int32_t candidates) const;
  Cell cell_of(int32_t index) const;

  const char* open_rows(const Outputs& outputs);
  const char* open_pair(const Outputs& outputs);
  const char* open_levels(const Outputs& outputs);
  bool has_objectness() const {
    return decoder_ == fb::Decoder::yolov5 || decoder_ == fb::Decoder::yolox;
  }

  fb::Decoder decoder_ = fb::Decoder::none;
  ImageInput input_;
  int32_t count_ = 0;
  /// The classes are the columns of `scores_` from the first up to the end.
  int32_t first_class_ = 0, end_class_ = 0;
  bool has_logits_ = false;
  Table scores_, boxes_;
  std::array<Level, 3> levels_;
};

}  // namespace pipit::vision
