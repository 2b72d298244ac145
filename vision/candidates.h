#pragma once

#include "vision/grid.h"
#include "vision/meaning.h"

namespace pipit::vision {

/// A detector's outputs as a list of candidate boxes, whatever its family.
class Candidates {
 public:
  /// Fails unless the outputs have all that the head names.
  pipit_status open(const Outputs& outputs, const Meaning& meaning, pipit_error* error);

  int32_t count() const { return count_; }
  Suppression suppression() const { return head_.suppression; }

  /// The most candidates that one call to `bound_scores` covers.
  static constexpr int32_t block = 256;
  /// Gives cheap upper bounds on the scores of the candidates from `first` on. A candidate in which
  /// it sees a value that is no probability gets a bound of 1, so that `best_of` reports it.
  void bound_scores(int32_t first, std::span<float> bounds) const;
  /// Fails if the candidate has a score or a class that cannot be right.
  pipit_status best_of(int32_t index, pipit_class& best, pipit_error* error) const;
  /// The probability of one class, for a candidate that `best_of` accepts.
  float score_of(int32_t index, int32_t label) const;
  /// In the input's pixels, and without its class.
  pipit_detection box_of(int32_t index) const;

 private:
  /// YuNet's outputs for one level of the grid.
  struct Level {
    Table scores, objectness, boxes, landmarks;
  };
  /// Where one candidate's values lie.
  struct Row {
    const Table &scores, &objectness, &boxes;
    int32_t index;
  };

  bool open_tables(const Outputs& outputs);
  bool open_levels(const Outputs& outputs);
  Row row_of(int32_t index) const;
  float objectness_of(const Row& row) const;
  float probability_in(const Row& row, int32_t column) const;

  Head head_;
  ImageInput input_;
  CellGrid grid_;
  int32_t count_ = 0;
  bool has_levels_ = false;
  Table scores_, boxes_;
  std::array<Level, 3> levels_;
};

/// Ranks the candidates that pass the score threshold, drops those that a better one hides, and
/// cuts `kept` down to the rest. The boxes are in the input's pixels.
pipit_status select_boxes(const Candidates& candidates, const pipit_thresholds& thresholds,
                          std::span<pipit_detection>& kept, pipit_error* error);

/// Whether the intersection over union of two boxes is above `share`.
bool overlap_by(const pipit_detection& a, const pipit_detection& b, float share);

}  // namespace pipit::vision
