#include "runtime/instance.h"
#include "vision/class_scores.h"
#include "vision/ranking.h"

namespace pipit::vision {
namespace {

bool is_before(const pipit_class& a, const pipit_class& b) {
  return a.score != b.score ? a.score > b.score : a.index < b.index;
}

/// Whether a softmax or a sigmoid comes after the program's last layer.
bool ends_in_probabilities(const fb::Program& program) {
  for (int index = size_of(program.steps()) - 1; index >= 0; --index) {
    const fb::Step& step = *program.steps()->Get(index);
    if (step.op() == Op::softmax) return true;
    for (int stage = 0; stage < size_of(step.epilogue()); ++stage) {
      if (step.epilogue()->Get(stage)->activation()->function() == Function::sigmoid) return true;
    }
    if (step.op() != Op::copy && step.op() != Op::cast && step.op() != Op::elementwise) break;
  }
  return false;
}

/// Files of format versions 1 and 2 may record no head. Their scores are probabilities if the type
/// of their output shows it. So are those with no negative one among them, if the schedule shows it
/// or they add up to 1.
bool has_unrecorded_probabilities(const fb::Program& program, const Table& scores) {
  const bool is_byte = scores.type == DataType::u8 || scores.type == DataType::i8;
  if (is_byte && is_probability(255 * scores.scale)) return true;

  double sum = 0;
  for (int32_t index = 0; index < scores.columns; ++index) {
    if (scores.at(0, index) < 0) return false;
    sum += scores.at(0, index);
  }
  if (size_of(program.outputs()) == 1 && ends_in_probabilities(program)) return true;
  return scores.columns == 1 ? sum <= 1 : std::abs(sum - 1) < 0.01;
}

}  // namespace

pipit_status find_classes(const Outputs& outputs, const Meaning& meaning, ClassScores& scores,
                          pipit_error* error) {
  const pipit_shape shape = outputs.shape(0);
  if (shape.rank < 0 || std::count(shape.dims, shape.dims + shape.rank, 1) < shape.rank - 1)
    return outputs.fail_to_fit("a first output of one score for each class", error);
  scores = {outputs.table(0, 1).transposed()};
  return meaning.check_labels(scores.table.columns, error);
}

}  // namespace pipit::vision

using namespace pipit;
using namespace pipit::vision;

pipit_status pipit_decode_classes(const pipit_instance* instance, const pipit_frame_map* map,
                                  pipit_class* classes, size_t capacity, size_t* count,
                                  pipit_error* error) {
  if (classes == nullptr || count == nullptr)
    return fail(error, PIPIT_INVALID_ARGUMENT, "the classes or the count is null");
  *count = 0;
  Outputs outputs;
  Meaning meaning;
  ClassScores found;
  PIPIT_TRY(open_outputs(instance, map, PIPIT_TASK_CLASSES, outputs, meaning, error));
  PIPIT_TRY(find_classes(outputs, meaning, found, error));
  const Table& scores = found.table;
  const bool has_logits =
      instance->model->head() != nullptr
          ? meaning.head.has_logits()
          : !has_unrecorded_probabilities(*instance->selected->description, scores);

  const float peak = scores.best_in(0, 0, scores.columns).score;
  Ranking<pipit_class, is_before> ranking({classes, capacity});
  double powers = 0;
  for (int32_t index = 0; index < scores.columns; ++index) {
    const float score = scores.at(0, index);
    if (has_logits ? !std::isfinite(score) : !is_probability(score))
      return fail_as_score(score, error);
    ranking.offer({index, score});
    powers += std::exp(score - peak);
  }
  const std::span best = ranking.finish();
  for (pipit_class& entry : best) {
    // A softmax would make a lone score 1, whatever it is.
    if (has_logits)
      entry.score = scores.columns == 1 ? scalar::sigmoid(entry.score)
                                        : static_cast<float>(std::exp(entry.score - peak) / powers);
    entry.score = scalar::clamp(entry.score, 0.0F, 1.0F);
  }
  *count = best.size();
  return PIPIT_OK;
}
