#include "apps/compiler/compare/decoded.h"

#include <cmath>

#include "apps/compiler/meaning/evidence.h"
#include "vision/candidates.h"
#include "vision/class_scores.h"

namespace pipit::compiler {
namespace {

using vision::Candidates;
using vision::Table;

/// The best boxes of a run. A run whose outputs cannot be decoded finds none.
std::vector<pipit_detection> boxes_of(const Candidates& candidates,
                                      const pipit_thresholds& thresholds) {
  std::vector<pipit_detection> boxes(300);
  std::span kept(boxes);
  boxes.resize(select_boxes(candidates, thresholds, kept, nullptr) == PIPIT_OK ? kept.size() : 0);
  return boxes;
}

int64_t count_missing(std::span<const pipit_detection> boxes, const Candidates& others,
                      float threshold, float slack) {
  if (boxes.empty()) return 0;
  std::vector<pipit_detection> places;
  places.reserve(others.count());
  for (int32_t index = 0; index < others.count(); ++index) places.push_back(others.box_of(index));
  return std::ranges::count_if(boxes, [&](const pipit_detection& box) {
    const float min_score = std::min(threshold, box.best.score - slack);
    // A box with no area overlaps nothing, not even itself, so its score alone is compared.
    const bool has_area = vision::overlap_by(box, box, 0.5F);
    for (int32_t index = 0; index < others.count(); ++index) {
      if ((!has_area || vision::overlap_by(box, places[index], 0.5F)) &&
          others.score_of(index, box.best.index) > min_score)
        return false;
    }
    return true;
  });
}

/// For a row of several classes, whose scores are logits unless they all lie from 0 to 1.
double regret_in_row(const Table& got, const Table& expected, int32_t row, bool has_logits) {
  const auto [best, peak] = expected.best_in(row, 0, expected.columns);
  const int32_t chosen = got.best_in(row, 0, got.columns).index;
  if (chosen == best) return 0;
  double powers = 0;
  for (int32_t column = 0; column < expected.columns; ++column) {
    has_logits |= !vision::is_probability(expected.at(row, column));
    powers += std::exp(expected.at(row, column) - peak);
  }
  const double gap = peak - expected.at(row, chosen);
  return has_logits ? (1 - std::exp(-gap)) / powers : gap;
}

/// For one score, which chooses between two classes by the threshold.
double regret_at_threshold(float got, float expected, const vision::Meaning& meaning) {
  const auto margin = [&](float score) {
    return (meaning.head.has_logits() ? scalar::sigmoid(score) : score) - meaning.thresholds.score;
  };
  return (margin(got) > 0) == (margin(expected) > 0) ? 0 : 2 * std::abs(margin(expected));
}

}  // namespace

std::string BoxChanges::describe() const {
  return fmt::format("loses {} of {} boxes, and adds {}", lost, expected, gained);
}

void add_box_changes(const vision::Outputs& got, const vision::Outputs& expected,
                     const vision::Meaning& meaning, float slack, BoxChanges& changes) {
  Candidates ours, theirs;
  require_ok(&Candidates::open, ours, got, meaning);
  require_ok(&Candidates::open, theirs, expected, meaning);
  const std::vector<pipit_detection> our_boxes = boxes_of(ours, meaning.thresholds),
                                     their_boxes = boxes_of(theirs, meaning.thresholds);
  changes.got += std::ssize(our_boxes);
  changes.expected += std::ssize(their_boxes);
  changes.lost += count_missing(their_boxes, ours, meaning.thresholds.score, slack);
  changes.gained += count_missing(our_boxes, theirs, meaning.thresholds.score, slack);
}

double regret_of(const vision::Outputs& got, const vision::Outputs& expected,
                 const vision::Meaning& meaning) {
  vision::ClassScores ours, theirs;
  require_ok(vision::find_class_scores, got, meaning, std::ref(ours));
  require_ok(vision::find_class_scores, expected, meaning, std::ref(theirs));
  double sum = 0;
  for (int32_t row = 0; row < theirs.table.rows; ++row) {
    double regret = 0;
    if (theirs.table.columns > 1) {
      regret = regret_in_row(ours.table, theirs.table, row, meaning.head.has_logits());
    } else if (theirs.has_class_numbers()) {
      regret = ours.table.at(row, 0) == theirs.table.at(row, 0) ? 0 : 1;
    } else {
      regret = regret_at_threshold(ours.table.at(row, 0), theirs.table.at(row, 0), meaning);
    }
    // A NaN that is expected chooses no class.
    if (!std::isnan(regret)) sum += regret;
  }
  return sum / theirs.table.rows;
}

}  // namespace pipit::compiler
