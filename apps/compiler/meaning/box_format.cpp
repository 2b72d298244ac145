#include "apps/compiler/meaning/box_format.h"

namespace pipit::compiler {
namespace {

using enum fb::Decoder;
using vision::BoxFormat;

/// The boxes of a trial run, less those that only pad a list: they have 0 or -1 four times.
class TrialBoxes {
 public:
  explicit TrialBoxes(const vision::Table& table) {
    for (int32_t row = 0; row < table.rows; ++row) {
      const Box box{table.at(row, 0), table.at(row, 1), table.at(row, 2), table.at(row, 3)};
      const bool pads = box[0] <= 0 && std::ranges::count(box, box[0]) == 4;
      if (!pads && std::isfinite(box[0] + box[1] + box[2] + box[3])) boxes_.push_back(box);
    }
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

BoxFormat format_of(fb::Decoder family, const Evidence& evidence, const TrialBoxes& boxes) {
  if (family != rows && family != ssd)
    return boxes.are_surely_corners() ? BoxFormat::corners : BoxFormat::centre_and_size;
  if (boxes.inverted_share() < max_invalid_share || evidence.metadata("end2end") == "True")
    return BoxFormat::corners;
  if (family == ssd) refuse_offsets();
  return BoxFormat::centre_and_size;
}

}  // namespace

void settle_box_format(fb::Decoder family, Evidence& evidence, vision::Head& head) {
  const Columns first{.output = head.boxes_output, .is_transposed = head.is_transposed};
  const TrialBoxes boxes(evidence.trial_table(first));
  if (boxes.is_empty()) return;
  const bool varies = evidence.varies(first), has_anchors = varies && evidence.has_anchors(first);
  if (family == yolox && !has_anchors &&
      boxes.typical_centre(BoxFormat::cell_offsets) <= max_cell_offset)
    return;

  head.box_format = format_of(family, evidence, boxes);
  head.has_fractions = boxes.typical_centre(head.box_format) <= max_fraction;
  if (has_anchors) return;
  if (head.box_format == BoxFormat::centre_and_size && boxes.negative_share() >= max_invalid_share)
    refuse_offsets();
  // Each cell of a dense detector sees only its surroundings, so without anchors its centres stay
  // near the origin.
  const bool is_dense = family == yolov5 || family == yolov8;
  if (is_dense && varies && boxes.range_of(0).high < static_cast<float>(evidence.input().width) / 4)
    refuse_offsets();
}

}  // namespace pipit::compiler
