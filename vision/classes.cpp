#include "vision/outputs.h"
#include "vision/ranking.h"

namespace pipit::vision {
namespace {

bool is_before(const pipit_class& a, const pipit_class& b) {
  return a.score != b.score ? a.score > b.score : a.index < b.index;
}

}  // namespace

pipit_status check_classes(const Outputs& outputs, pipit_error* error) {
  const pipit_shape shape = outputs.shape(0);
  if (shape.rank < 0 || std::count(shape.dims, shape.dims + shape.rank, 1) < shape.rank - 1)
    return outputs.fail_to_fit("a first output of one score for each class", error);
  return outputs.check_labels(outputs.table(0, 1).rows, error);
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
  PIPIT_TRY(outputs.open(instance, map, PIPIT_TASK_CLASSES, error));
  PIPIT_TRY(check_classes(outputs, error));
  const Table scores = outputs.table(0, 1).transposed();
  const float peak = scores.best_in(0, 0, scores.columns).score;
  Ranking<pipit_class, is_before> ranking({classes, capacity});
  double sum = 0, powers = 0;
  bool is_negative = false;
  for (int32_t index = 0; index < scores.columns; ++index) {
    const float score = scores.at(0, index);
    if (!std::isfinite(score))
      return fail(error, PIPIT_INVALID_INPUT, "the model's scores are not finite");
    ranking.offer({index, score});
    sum += score;
    powers += std::exp(score - peak);
    is_negative |= score < 0;
  }
  // A softmax would make a lone score 1, whatever it is.
  const bool is_lone = scores.columns == 1,
             are_chances = !is_negative && (is_lone ? peak <= 1 : std::abs(sum - 1) < 0.01);
  const std::span best = ranking.finish();
  for (pipit_class& entry : best) {
    if (!are_chances)
      entry.score = is_lone ? scalar::sigmoid(entry.score)
                            : static_cast<float>(std::exp(entry.score - peak) / powers);
  }
  *count = best.size();
  return PIPIT_OK;
}
