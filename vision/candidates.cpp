#include "vision/candidates.h"

#include <cmath>

namespace pipit::vision {
namespace {

/// Suppression can take the square of their count. YOLOv5 has fewer for an 8K picture.
constexpr int32_t max_candidates = 1 << 21;

pipit_detection around(float x, float y, float width, float height) {
  return {.left = x - width / 2,
          .top = y - height / 2,
          .right = x + width / 2,
          .bottom = y + height / 2};
}

}  // namespace

bool Candidates::open_tables(const Outputs& outputs) {
  const auto table = [&](int index) {
    if (outputs.shape(index).rank != 2) return Table{};
    return head_.is_transposed ? outputs.table(index).transposed() : outputs.table(index);
  };
  scores_ = table(head_.scores_output);
  boxes_ = table(head_.boxes_output);
  count_ = scores_.rows;
  const int64_t end =
      int64_t{head_.first_score_column} + head_.score_count + (head_.has_class_column ? 1 : 0);
  return boxes_.columns >= 4 && boxes_.rows == count_ && head_.score_count > 0 &&
         head_.first_score_column >= (head_.has_objectness ? 1 : 0) && end <= scores_.columns &&
         (head_.box_format != BoxFormat::cell_offsets || grid_.has_cells(count_));
}

bool Candidates::open_levels(const Outputs& outputs) {
  constexpr std::array<std::array<const char*, 4>, 3> names{
      {{"cls_8", "obj_8", "bbox_8", "kps_8"},
       {"cls_16", "obj_16", "bbox_16", "kps_16"},
       {"cls_32", "obj_32", "bbox_32", "kps_32"}}};
  bool fits = head_.first_score_column == 0 && head_.score_count == 1 && !head_.has_objectness &&
              !head_.has_class_column;
  for (int level = 0; level < 3; ++level) {
    const auto table = [&](int part, int32_t columns) {
      const Table found = outputs.table(outputs.index_of(names[level][part]));
      fits &= found.rows == grid_.cells_in(level) && found.columns == columns;
      return found;
    };
    levels_[level] = {.scores = table(0, 1),
                      .objectness = table(1, 1),
                      .boxes = table(2, 4),
                      .landmarks = table(3, 2 * PIPIT_MAX_LANDMARKS)};
    count_ += grid_.cells_in(level);
  }
  return fits;
}

pipit_status Candidates::open(const Outputs& outputs, const Meaning& meaning, pipit_error* error) {
  head_ = meaning.head;
  input_ = outputs.input();
  grid_ = CellGrid(input_);
  has_levels_ = meaning.decoder == Decoder::yunet;
  if (has_levels_ && !open_levels(outputs))
    return outputs.fail_to_fit(
        "YuNet's outputs cls_8, obj_8, bbox_8 and kps_8, and the same for 16 and 32,", error);
  if (!has_levels_ && !open_tables(outputs))
    return outputs.fail_to_fit("a row with a box and its scores for each candidate,", error);
  if (count_ > max_candidates) return outputs.fail_to_fit("at most 2^21 boxes", error);
  return head_.has_class_column ? PIPIT_OK : meaning.check_labels(head_.score_count, error);
}

Candidates::Row Candidates::row_of(int32_t index) const {
  if (!has_levels_)
    return {.scores = scores_, .objectness = scores_, .boxes = boxes_, .index = index};
  const Level* level = levels_.data();
  for (; index >= level->scores.rows; ++level) index -= level->scores.rows;
  return {.scores = level->scores,
          .objectness = level->objectness,
          .boxes = level->boxes,
          .index = index};
}

float Candidates::objectness_of(const Row& row) const {
  if (has_levels_) return row.objectness.at(row.index, 0);
  return head_.has_objectness ? row.objectness.at(row.index, head_.first_score_column - 1) : 1;
}

void Candidates::bound_scores(int32_t first, std::span<float> bounds) const {
  std::ranges::fill(bounds, 1.0F);
  if (head_.score_function != ScoreFunction::none || has_levels_) return;
  if (head_.has_objectness) {
    for (int32_t index = first; float& bound : bounds) {
      if (const float value = objectness_of(row_of(index++)); is_probability(value)) bound = value;
    }
  } else if (head_.is_transposed && scores_.type == DataType::f32) {
    // A candidate's scores lie far apart, so they are read a class at a time.
    std::ranges::fill(bounds, 0.0F);
    for (ptrdiff_t label = 0; label < head_.score_count; ++label) {
      const float* const scores = reinterpret_cast<const float*>(scores_.data) + first +
                                  (head_.first_score_column + label) * scores_.column_stride;
      for (size_t i = 0; i < bounds.size(); ++i)
        bounds[i] = std::max(bounds[i], scores[i] >= 0 ? scores[i] : 1.0F);
    }
  }
}

float Candidates::probability_in(const Row& row, int32_t column) const {
  float score = row.scores.at(row.index, column);
  if (head_.score_function == ScoreFunction::sigmoid) score = scalar::sigmoid(score);
  if (head_.score_function == ScoreFunction::softmax) {
    // It takes in the column for no object too.
    float total = 0;
    for (int32_t other = 0; other < row.scores.columns; ++other)
      total += std::exp(row.scores.at(row.index, other) - score);
    score = 1 / total;
  }
  score = scalar::clamp(score * objectness_of(row), 0.0F, 1.0F);
  return head_.score_function == ScoreFunction::square_root ? std::sqrt(score) : score;
}

pipit_status Candidates::best_of(int32_t index, pipit_class& best, pipit_error* error) const {
  const Row row = row_of(index);
  const int32_t first = head_.first_score_column, end = first + head_.score_count;
  best = {};
  const float label = head_.has_class_column ? row.scores.at(row.index, end) : 0;
  // A negative class marks a row that only pads the list.
  if (label < 0) return PIPIT_OK;
  if (label >= 0x1p24F || label != std::floor(label))
    return fail(error, PIPIT_INVALID_INPUT, "the model gives a class that is no whole number");
  if (const float value = objectness_of(row); !is_probability(value))
    return fail_as_score(value, error);
  for (int32_t column = first; column < end && !head_.has_logits(); ++column) {
    if (const float value = row.scores.at(row.index, column); !is_probability(value))
      return fail_as_score(value, error);
  }
  const int32_t place = row.scores.best_in(row.index, first, end).index;
  best = {head_.has_class_column ? static_cast<int32_t>(label) : place,
          probability_in(row, first + place)};
  return std::isnan(best.score) ? fail_as_score(best.score, error) : PIPIT_OK;
}

float Candidates::score_of(int32_t index, int32_t label) const {
  const Row row = row_of(index);
  const int32_t first = head_.first_score_column;
  if (!head_.has_class_column) return probability_in(row, first + label);
  return row.scores.at(row.index, first + 1) == static_cast<float>(label)
             ? probability_in(row, first)
             : 0;
}

pipit_detection Candidates::box_of(int32_t index) const {
  const Row row = row_of(index);
  const auto value = [&](int column) {
    const int32_t side = column % 2 == 0 ? input_.width : input_.height;
    return row.boxes.at(row.index, column) * static_cast<float>(head_.has_fractions ? side : 1);
  };
  if (head_.box_format == BoxFormat::corners)
    return {.left = value(0), .top = value(1), .right = value(2), .bottom = value(3)};
  if (head_.box_format == BoxFormat::centre_and_size)
    return around(value(0), value(1), value(2), value(3));

  const CellGrid::Cell cell = grid_.cell_of(index);
  pipit_detection box = around((cell.x + value(0)) * cell.stride, (cell.y + value(1)) * cell.stride,
                               std::exp(value(2)) * cell.stride, std::exp(value(3)) * cell.stride);
  for (int32_t& point = box.landmark_count; has_levels_ && point < PIPIT_MAX_LANDMARKS; ++point) {
    const Table& landmarks = levels_[cell.level].landmarks;
    box.landmarks[point][0] = (cell.x + landmarks.at(cell.index, 2 * point)) * cell.stride;
    box.landmarks[point][1] = (cell.y + landmarks.at(cell.index, 2 * point + 1)) * cell.stride;
  }
  return box;
}

}  // namespace pipit::vision
