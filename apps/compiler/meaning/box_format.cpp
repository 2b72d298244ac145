#include "apps/compiler/meaning/box_format.h"

#include "vision/candidates.h"

namespace pipit::compiler {
namespace {

using enum fb::Decoder;
using vision::BoxFormat;

/// Some boxes of a trial run.
class TrialBoxes {
 public:
  /// It passes over the rows that only pad a list: they have 0 or -1 four times.
  void add(const vision::Table& table, int32_t row) {
    const Box box{table.at(row, 0), table.at(row, 1), table.at(row, 2), table.at(row, 3)};
    const bool pads = box[0] <= 0 && std::ranges::count(box, box[0]) == 4;
    if (!pads && std::isfinite(box[0] + box[1] + box[2] + box[3])) boxes_.push_back(box);
  }

  bool is_empty() const { return boxes_.empty(); }

  /// The share of them that would be inside out or a mere point, if they were read as corners.
  double inverted_share() const {
    return share([](const Box& box) {
      return box[2] < box[0] || box[3] < box[1] || (box[2] == box[0] && box[3] == box[1]);
    });
  }
  /// The share of them that would have a negative size, if they were read as a centre and a size.
  double negative_share() const {
    return share([](const Box& box) { return box[2] < 0 || box[3] < 0; });
  }

  /// Read as corners, a centre and a size are inside out wherever a box lies further from the
  /// origin than it is wide. So many boxes all over the picture, with none inside out, are corners.
  bool are_surely_corners() const {
    const Range lefts = range_of(0);
    return boxes_.size() >= 20 && inverted_share() < 0.01 &&
           lefts.high - lefts.low > range_of(2).high / 2;
  }

  /// The median over the boxes of their centre's larger coordinate.
  float typical_centre(BoxFormat format) const {
    std::vector<float> centres;
    for (const auto& [a, b, c, d] : boxes_)
      centres.push_back(format == BoxFormat::corners ? std::max(a + c, b + d) / 2 : std::max(a, b));
    const auto middle = centres.begin() + std::ssize(centres) / 2;
    std::ranges::nth_element(centres, middle);
    return *middle;
  }

  Range range_of(int column) const {
    Range range;
    for (const Box& box : boxes_) range.add(box[column]);
    return range;
  }

 private:
  using Box = std::array<float, 4>;

  double share(bool (*holds)(const Box&)) const {
    return static_cast<double>(std::ranges::count_if(boxes_, holds)) /
           static_cast<double>(boxes_.size());
  }

  std::vector<Box> boxes_;
};

/// Boxes of a low score may be inside out now and then, so a format is wrong only above this share.
constexpr double max_invalid_share = 0.2;
/// A typical centre up to this is a fraction, and one above it is in pixels.
constexpr float max_fraction = 1.5F;
/// YOLOX's centres lie within a few cells of their own.
constexpr float max_cell_offset = 4;

[[noreturn]] void refuse_offsets() {
  refuse(
      "its boxes are still offsets from anchors or grid cells, which the model does not hold; "
      "export it with the decoding of its boxes in the graph");
}

/// All the boxes of the trial run, and those that tell their form. That is all of them too, unless
/// the others are constant filling around a few that have a score.
struct SeenBoxes {
  TrialBoxes all, telling;
};

SeenBoxes boxes_seen(fb::Decoder family, Evidence& evidence, const vision::Head& head,
                     bool varies) {
  const vision::Table table =
      evidence.trial_table({.output = head.boxes_output, .is_transposed = head.is_transposed});
  vision::Candidates candidates;
  require_ok(&vision::Candidates::open, candidates, evidence.trial_outputs(),
             vision::Meaning{family, head});
  const auto has_score = [&](int32_t row) {
    pipit_class best{};
    return candidates.best_of(row, best, nullptr) == PIPIT_OK && best.score > 0.25F;
  };
  SeenBoxes trial;
  for (int32_t row = 0; row < table.rows; ++row) {
    trial.all.add(table, row);
    if (!varies && has_score(row)) trial.telling.add(table, row);
  }
  if (trial.telling.is_empty()) trial.telling = trial.all;
  return trial;
}

BoxFormat format_of(fb::Decoder family, const Evidence& evidence, const SeenBoxes& trial) {
  const bool may_be_corners = trial.telling.inverted_share() < max_invalid_share;
  if (family == rows)
    return may_be_corners || evidence.metadata("end2end") == "True" ? BoxFormat::corners
                                                                    : BoxFormat::centre_and_size;
  if (family == ssd) {
    if (!may_be_corners) refuse_offsets();
    return BoxFormat::corners;
  }
  // The code that scales an RT-DETR's boxes to pixels also makes corners of them.
  const bool is_scaled =
      family == rtdetr && trial.telling.typical_centre(BoxFormat::corners) > max_fraction;
  return may_be_corners && (is_scaled || trial.all.are_surely_corners())
             ? BoxFormat::corners
             : BoxFormat::centre_and_size;
}

}  // namespace

void settle_box_format(fb::Decoder family, Evidence& evidence, vision::Head& head) {
  const Columns first{.output = head.boxes_output, .is_transposed = head.is_transposed};
  const bool varies = evidence.varies(first), has_anchors = varies && evidence.has_anchors(first);
  const SeenBoxes trial = boxes_seen(family, evidence, head, varies);
  if (trial.all.is_empty()) return;
  if (family == yolox && !has_anchors &&
      trial.telling.typical_centre(BoxFormat::cell_offsets) <= max_cell_offset)
    return;

  head.box_format = format_of(family, evidence, trial);
  head.has_fractions = trial.telling.typical_centre(head.box_format) <= max_fraction;
  if (!has_anchors && head.box_format == BoxFormat::centre_and_size &&
      trial.telling.negative_share() >= max_invalid_share)
    refuse_offsets();
  // Each cell of a dense detector sees only its surroundings. So unless the graph has applied both
  // its place and its stride, the centres stay near the origin.
  const bool is_dense = family == yolov5 || family == yolov8 || family == yolox;
  const float width =
      head.has_fractions && has_anchors ? 1 : static_cast<float>(evidence.input().width);
  if (is_dense && varies && trial.all.range_of(0).high < width / 4) refuse_offsets();
}

}  // namespace pipit::compiler
