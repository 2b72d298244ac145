#include "vision/head.h"

#include "runtime/band.h"

namespace pipit::vision {
namespace {

using enum fb::Decoder;

/// Suppression can take the square of their count. YOLOv5 has fewer for an 8K picture.
constexpr int32_t most_candidates = 1 << 21;

constexpr int32_t side_of(int level) { return 8 << level; }

pipit_detection around(float x, float y, float width, float height) {
  return {.left = x - width / 2,
          .top = y - height / 2,
          .right = x + width / 2,
          .bottom = y + height / 2};
}

}  // namespace

int32_t Head::cells_across(int level) const {
  return static_cast<int32_t>(divide_up(input_.width, side_of(level)));
}

int32_t Head::cells_in(int level) const {
  return cells_across(level) * static_cast<int32_t>(divide_up(input_.height, side_of(level)));
}

bool Head::fills_grids(int32_t candidates) const {
  const int32_t usual = cells_in(0) + cells_in(1) + cells_in(2);
  return candidates == usual || candidates == usual + cells_in(3);
}

Head::Cell Head::cell_of(int32_t index) const {
  int level = 0;
  for (; index >= cells_in(level); ++level) index -= cells_in(level);
  const int32_t x = index % cells_across(level), y = index / cells_across(level);
  return {level, index, static_cast<float>(x), static_cast<float>(y),
          static_cast<float>(side_of(level))};
}

// Each of these gives what the family needs if the outputs lack it, and else null.

const char* Head::open_rows(const Outputs& outputs) {
  scores_ = boxes_ = decoder_ == yolov8 ? outputs.table(0).transposed() : outputs.table(0);
  first_class_ = has_objectness() ? 5 : 4;
  end_class_ = scores_.columns;
  const bool fits = outputs.shape(0).rank == 2 && end_class_ > first_class_;
  // More outputs would be the prototypes of masks, whose factors must not be taken for classes.
  const bool has_prototypes = outputs.count() == 2 && outputs.shape(1).rank == 3;
  switch (decoder_) {
    case yolov5:
      return fits && !has_prototypes && scores_.rows % 3 == 0 && fills_grids(scores_.rows / 3)
                 ? nullptr
                 : "one output of [3 x cells, 5 + classes]";
    case yolov8:
      return fits && !has_prototypes && scores_.rows >= cells_in(2)
                 ? nullptr
                 : "one output of [4 + classes, cells]";
    case yolox:
      return fits && fills_grids(scores_.rows) ? nullptr : "an output of [cells, 5 + classes]";
    case rows: return fits && scores_.columns == 6 ? nullptr : "an output of [boxes, 6]";
    default:
      return fits ? nullptr
                  : "an output of [queries, 4 + classes], or two of [queries, classes] and "
                    "[queries, 4]";
  }
}

const char* Head::open_pair(const Outputs& outputs) {
  const bool has_boxes_first = outputs.table(1).columns != 4 || outputs.index_of("boxes") == 0 ||
                               outputs.index_of("pred_boxes") == 0;
  scores_ = outputs.table(has_boxes_first ? 1 : 0);
  boxes_ = outputs.table(has_boxes_first ? 0 : 1);
  has_logits_ = decoder_ != ssd;
  // The class for no object comes first or last.
  first_class_ = decoder_ == ssd ? 1 : 0;
  end_class_ = scores_.columns - (decoder_ == detr ? 1 : 0);
  const bool fits = outputs.shape(0).rank == 2 && outputs.shape(1).rank == 2 &&
                    boxes_.columns == 4 && boxes_.rows == scores_.rows && end_class_ > first_class_;
  return fits ? nullptr : "two outputs, of [boxes, classes] and [boxes, 4]";
}

const char* Head::open_levels(const Outputs& outputs) {
  constexpr std::array<std::array<const char*, 4>, 3> names{
      {{"cls_8", "obj_8", "bbox_8", "kps_8"},
       {"cls_16", "obj_16", "bbox_16", "kps_16"},
       {"cls_32", "obj_32", "bbox_32", "kps_32"}}};
  bool fits = true;
  for (int level = 0; level < 3; ++level) {
    const auto table = [&](int part, int32_t columns) {
      const Table found = outputs.table(outputs.index_of(names[level][part]));
      fits &= found.rows == cells_in(level) && found.columns == columns;
      return found;
    };
    levels_[level] = {table(0, 1), table(1, 1), table(2, 4), table(3, 2 * PIPIT_MAX_LANDMARKS)};
    scores_.rows += cells_in(level);
  }
  end_class_ = 1;
  return fits ? nullptr
              : "YuNet's outputs cls_8, obj_8, bbox_8 and kps_8, and the same for 16 and 32,";
}

pipit_status Head::open(const Outputs& outputs, pipit_error* error) {
  decoder_ = outputs.model().decoder();
  input_ = outputs.input();
  const bool is_pair =
      decoder_ == ssd || decoder_ == detr || (decoder_ == rtdetr && outputs.count() > 1);
  if (const char* needs = decoder_ == yunet ? open_levels(outputs)
                                            : (is_pair ? open_pair(outputs) : open_rows(outputs)))
    return outputs.fail_to_fit(needs, error);
  if (scores_.rows > most_candidates) return outputs.fail_to_fit("at most 2^21 boxes", error);
  count_ = scores_.rows;
  return decoder_ == rows ? PIPIT_OK : outputs.check_labels(end_class_ - first_class_, error);
}

void Head::bound_scores(int32_t first, std::span<float> bounds) const {
  if (decoder_ != yolov8 || scores_.type != DataType::f32) {
    for (int32_t index = first; float& bound : bounds)
      bound = has_objectness() ? scores_.at(index++, 4) : 1;
    return;
  }
  // A candidate's scores lie far apart, so they are read a class at a time.
  std::ranges::fill(bounds, 0.0F);
  for (ptrdiff_t column = first_class_; column < end_class_; ++column) {
    const float* const scores =
        reinterpret_cast<const float*>(scores_.data) + column * scores_.column_stride + first;
    for (size_t i = 0; i < bounds.size(); ++i)
      bounds[i] = scores[i] > bounds[i] ? scores[i] : bounds[i];
  }
}

pipit_class Head::best_of(int32_t index) const {
  if (decoder_ == yunet) {
    const Level* level = levels_.data();
    for (; index >= level->scores.rows; ++level) index -= level->scores.rows;
    return {0, level->scores.at(index, 0) * level->objects.at(index, 0)};
  }
  if (decoder_ == rows) {
    const float label = scores_.at(index, 5);
    return label >= 0 && label < 0x1p24F
               ? pipit_class{static_cast<int32_t>(label), scores_.at(index, 4)}
               : pipit_class{};
  }
  pipit_class best = scores_.best_in(index, first_class_, end_class_);
  if (has_objectness()) best.score *= scores_.at(index, 4);
  if (decoder_ == detr) {
    float total = 0;
    for (int32_t column = 0; column < scores_.columns; ++column)
      total += std::exp(scores_.at(index, column) - best.score);
    best.score = 1 / total;
  } else if (has_logits_) {
    best.score = scalar::sigmoid(best.score);
  }
  return best;
}

pipit_detection Head::box_of(int32_t index) const {
  if (decoder_ == yolox || decoder_ == yunet) {
    const Cell cell = cell_of(index);
    const auto value = [&](int column) {
      return decoder_ == yunet ? levels_[cell.level].boxes.at(cell.index, column)
                               : boxes_.at(index, column);
    };
    pipit_detection box = around((cell.x + value(0)) * cell.side, (cell.y + value(1)) * cell.side,
                                 std::exp(value(2)) * cell.side, std::exp(value(3)) * cell.side);
    for (int32_t& point = box.landmark_count; decoder_ == yunet && point < PIPIT_MAX_LANDMARKS;
         ++point) {
      const Table& landmarks = levels_[cell.level].landmarks;
      box.landmarks[point][0] = (cell.x + landmarks.at(cell.index, 2 * point)) * cell.side;
      box.landmarks[point][1] = (cell.y + landmarks.at(cell.index, 2 * point + 1)) * cell.side;
    }
    return box;
  }
  const bool has_fractions = decoder_ == ssd || decoder_ == detr || decoder_ == rtdetr;
  const auto value = [&](int column) {
    return boxes_.at(index, column) *
           static_cast<float>(has_fractions ? (column % 2 == 0 ? input_.width : input_.height) : 1);
  };
  if (decoder_ == ssd || decoder_ == rows)
    return {.left = value(0), .top = value(1), .right = value(2), .bottom = value(3)};
  return around(value(0), value(1), value(2), value(3));
}

}  // namespace pipit::vision
