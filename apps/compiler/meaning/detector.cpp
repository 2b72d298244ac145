#include "apps/compiler/meaning/detector.h"

#include <regex>

#include "apps/compiler/meaning/box_format.h"
#include "vision/grid.h"

namespace pipit::compiler {
namespace {

using enum fb::Decoder;
using vision::Head;
using vision::ScoreFunction;

/// The channels of a segmentation model's prototype masks, or 0. Each candidate has a factor for
/// each of them after its scores.
int32_t prototype_count(const vision::Outputs& shapes) {
  if (shapes.count() != 2 || shapes.shape(1).rank != 3) return 0;
  const auto [rank, dims] = shapes.shape(1);
  return dims[shapes.input().is_planar ? 0 : 2];
}

/// The numbers that each candidate has for its keypoints, going by the metadata, or 0.
int32_t keypoint_columns(const Evidence& evidence) {
  static const std::regex pair(R"([\[(](\d{1,4}), ?(\d)[\])])");
  const std::string text = evidence.metadata("kpt_shape").substr(0, 32);
  std::smatch match;
  return std::regex_match(text, match, pair) ? std::stoi(match[1]) * std::stoi(match[2]) : 0;
}

/// The columns after the scores that the metadata or the other outputs account for.
int32_t declared_extra_columns(const Evidence& evidence) {
  return std::max(prototype_count(evidence.shapes()), keypoint_columns(evidence));
}

/// The family's usual head, turned to suit the output. It refuses shapes that the family never has.
Head head_by_shapes(fb::Decoder family, const Evidence& evidence) {
  const vision::Outputs shapes = evidence.shapes();
  const vision::CellGrid grid(evidence.input());
  Head head = vision::usual_head(family, shapes);
  const auto need = [&](bool fits, const char* needs) {
    if (!fits || shapes.shape(0).rank != 2 || head.score_count <= 0) evidence.refuse_shapes(needs);
  };
  const vision::Table table = shapes.table(0);
  if (head.boxes_output != head.scores_output) {
    const vision::Table boxes = shapes.table(head.boxes_output);
    need(shapes.shape(1).rank == 2 && boxes.columns == 4 && shapes.table(1).rows == table.rows,
         "two outputs, of [boxes, classes] and [boxes, 4],");
  } else if (family == yolov8) {
    head.is_transposed = grid.has_cells(table.columns) || !grid.has_cells(table.rows);
    head.score_count = (head.is_transposed ? table.rows : table.columns) - 4;
    need(!head.is_transposed || table.columns >= grid.cells_in(2),
         "an output of [4 + classes, cells]");
  } else if (family == yolov5) {
    need(grid.has_cells(table.rows, 3), "an output of [3 x cells, 5 + classes]");
  } else if (family == yolox) {
    need(grid.has_cells(table.rows), "an output of [cells, 5 + classes]");
  } else if (family == rows) {
    need(table.columns == 6 + declared_extra_columns(evidence), "an output of [boxes, 6]");
  } else {
    need(true,
         "an output of [queries, 4 + classes] or [queries, 6], or two of [queries, classes] and "
         "[queries, 4],");
  }
  return head;
}

/// Settles which of the columns after the box are scores, and what kind they are.
class ScoreColumns {
 public:
  ScoreColumns(Evidence& evidence, Head& head) : evidence_(evidence), head_(head) {}

  /// A DETR has logits, unless its exporter has added the softmax or the sigmoid.
  void settle_for_two_outputs() {
    // With four classes both have one shape, but only logits are negative.
    if (evidence_.whole(head_.scores_output).count == 4 &&
        evidence_.seen(evidence_.whole(head_.boxes_output)).low < -1 &&
        evidence_.seen(evidence_.whole(head_.scores_output)).low >= 0)
      std::swap(head_.boxes_output, head_.scores_output);
    if (evidence_.possible(evidence_.whole(head_.scores_output)).is_probability())
      head_.score_function = ScoreFunction::none;
  }

  /// After its box, a query has logits, or probabilities, or its best score and that one's class.
  void settle_for_queries() {
    if (head_.score_count >= 2 && is_class_column(5)) {
      head_.has_class_column = true;
      extras_ = std::exchange(head_.score_count, 1) - 2;
    } else if (seen(4).low < -0.01F) {
      head_.score_function = ScoreFunction::sigmoid;
    } else {
      cut_off_extras();
    }
  }

  /// An SSD's first column is the background. Other detectors with such outputs have a class there.
  void settle_background() {
    const int32_t all = head_.score_count + 1;
    if (evidence_.label_count() == all - 1 || !evidence_.varies(columns(0))) return;
    const vision::Table table = evidence_.trial_table(columns(0));
    double sum = 0;
    for (int32_t row = 0; row < table.rows; ++row) sum += table.at(row, 0);
    if (sum > 0.25 * table.rows) return;
    require(evidence_.label_count() > 0,
            "the first of its {} scores may be the background or a class; give --labels, with {} "
            "names or with {}",
            all, all - 1, all);
    head_.first_score_column = 0;
    head_.score_count = all;
  }

  /// Keypoints or the factors of masks may follow a YOLO's scores.
  void cut_off_extras() {
    const int32_t all = head_.score_count, labels = evidence_.label_count();
    const std::string task = evidence_.metadata("task");
    extras_ = declared_extra_columns(evidence_);
    if (extras_ == 0 && (task == "pose" || task == "segment") && labels > 0 && labels < all)
      extras_ = all - labels;
    if (extras_ == 0) extras_ = undeclared_extras();
    require(extras_ < all,
            "its metadata or masks account for {} columns, and leave none of its {} for a score",
            extras_, all);
    require(extras_ != 1,
            "one column follows its scores, as the angle of an oriented box does, and Pipit does "
            "not decode oriented boxes");
    head_.score_count -= extras_;
  }

  /// The columns after the scores and the class.
  int32_t extras() const { return extras_; }

  void require_probabilities() {
    const int32_t first = head_.first_score_column - (head_.has_objectness ? 1 : 0);
    for (int32_t column = first; column < head_.first_score_column + head_.score_count; ++column) {
      const Range range = seen(column);
      require(range.is_empty() || range.is_probability(),
              "column {} of output {} should be a score from 0 to 1, and has values from {:.3g} to "
              "{:.3g}: it is a logit, which the export must put through its sigmoid or softmax, or "
              "a landmark, which this decoder does not expect there",
              column, head_.scores_output, range.low, range.high);
    }
    const Value& output = evidence_.output(head_.scores_output);
    const float step = output->quantization ? output->quantization->scale : output->grid.scale;
    require(
        step < 0.1F,
        "its scores are quantized in steps of {:.3g}, so it can find nothing; that happens when "
        "they share one scale with the boxes, so leave the last nodes in float, or let "
        "--precision int8 quantize the float model",
        step);
  }

  void require_class_numbers() {
    require(evidence_.seen(columns(5)).is_whole,
            "the last of its six columns should be the number of a class, and is no whole number");
  }

 private:
  Columns columns(int32_t first) const {
    return {.output = head_.scores_output, .is_transposed = head_.is_transposed, .first = first};
  }

  /// In the trial run, less the rows that a negative class marks as padding.
  Range seen(int32_t column) {
    const vision::Table table = evidence_.trial_table(columns(column));
    Range range;
    for (int32_t row = 0; row < table.rows; ++row) {
      if (!head_.has_class_column || table.at(row, 5) >= 0) range.add(table.at(row, column));
    }
    return range;
  }

  /// In a wider table of constants, a column of zeros and ones may be a score that is whole.
  bool is_class_column(int32_t column) {
    const Range possible = evidence_.possible(columns(column));
    return possible.is_whole && possible.high >= 0 && seen(column).is_whole &&
           seen(column - 1).low >= -1 &&
           (head_.score_count == 2 || possible.high > 1 || evidence_.varies(columns(column - 1)));
  }

  /// The columns from the first one that is no probability, if most of those are none. A few such
  /// columns are scores that have gone wrong, and this gives 0 for them.
  int32_t undeclared_extras() {
    const int32_t first = head_.first_score_column, end = first + head_.score_count;
    // Keypoints as fractions may happen to lie from 0 to 1 in a trial run. So where the graph
    // proves the first score to be a probability, it must prove the others too.
    const bool has_proof =
        evidence_.varies(columns(first)) && evidence_.possible(columns(first)).is_probability();
    std::vector<int32_t> others;
    for (int32_t column = first; column < end; ++column) {
      if (!(has_proof ? evidence_.possible(columns(column)) : seen(column)).is_probability())
        others.push_back(column);
    }
    if (others.empty() || others[0] == first) return 0;
    const int32_t extras = end - others[0];
    const bool are_extras = has_proof || (extras > 1 && 2 * std::ssize(others) > extras);
    return are_extras ? extras : 0;
  }

  Evidence& evidence_;
  Head& head_;
  int32_t extras_ = 0;
};

}  // namespace

Head detector_head(fb::Decoder family, Evidence& evidence, std::vector<std::string>& notes) {
  if (family == yunet) {
    Head head = vision::usual_head(family, evidence.shapes());
    head.score_function = ScoreFunction::square_root;
    return head;
  }
  require(
      evidence.metadata("task") != "obb",
      "it finds oriented boxes, which Pipit does not decode; read its tensors with --decoder none");
  Head head = head_by_shapes(family, evidence);
  if (family == yolox) head.suppression = vision::Suppression::across_classes;

  ScoreColumns scores(evidence, head);
  if (family == ssd) {
    scores.settle_background();
  } else if (head.boxes_output != head.scores_output) {
    scores.settle_for_two_outputs();
  } else if (family == rtdetr) {
    scores.settle_for_queries();
  } else if (family != rows) {
    scores.cut_off_extras();
  }
  settle_box_format(family, evidence, head);
  if (!head.has_logits()) scores.require_probabilities();
  if (head.has_class_column) scores.require_class_numbers();
  if (const int32_t extras = family == rows ? declared_extra_columns(evidence) : scores.extras();
      extras > 0) {
    notes.push_back(
        fmt::format("the decoder gives the boxes; the last {} numbers of each, for keypoints or "
                    "masks, are only in the output tensor",
                    extras));
  }
  return head;
}

}  // namespace pipit::compiler
