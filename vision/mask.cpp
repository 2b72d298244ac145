#include "runtime/instance.h"
#include "vision/class_scores.h"

namespace pipit::vision {

// The output has its channels on the same side as the input, unless only the other order keeps the
// input's aspect.
pipit_status find_mask(const Outputs& outputs, const Meaning& meaning, ClassScores& scores,
                       pipit_error* error) {
  const auto [rank, dims] = outputs.shape(0);
  const ImageInput& input = outputs.input();
  const auto distortion = [&](int32_t height, int32_t width) {
    return std::abs(static_cast<double>(height) * input.width /
                        (static_cast<double>(width) * input.height) -
                    1);
  };
  if (rank == 2) {
    scores = {outputs.table(0, 1), dims[1], dims[0]};
  } else if (rank == 3) {
    const double planar = distortion(dims[1], dims[2]), interleaved = distortion(dims[0], dims[1]);
    scores = (planar == interleaved ? input.is_planar : planar < interleaved)
                 ? ClassScores{outputs.table(0, dims[1] * dims[2]).transposed(), dims[2], dims[1]}
                 : ClassScores{outputs.table(0), dims[1], dims[0]};
  }
  if (scores.width == 0 || scores.table.columns > 256)
    return outputs.fail_to_fit(
        "a first output of [classes, height, width] or [height, width, classes], with at most 256 "
        "classes,",
        error);
  return scores.table.columns > 1 ? meaning.check_labels(scores.table.columns, error) : PIPIT_OK;
}

}  // namespace pipit::vision

using namespace pipit;
using namespace pipit::vision;

pipit_status pipit_decode_mask(const pipit_instance* instance, const pipit_frame_map* map,
                               uint8_t* classes, size_t capacity, pipit_mask* mask,
                               pipit_error* error) {
  if (mask == nullptr) return fail(error, PIPIT_INVALID_ARGUMENT, "the mask is null");
  Outputs outputs;
  Meaning meaning;
  ClassScores found;
  PIPIT_TRY(open_outputs(instance, map, PIPIT_TASK_MASK, outputs, meaning, error));
  PIPIT_TRY(find_mask(outputs, meaning, found, error));
  *mask = {found.width, found.height, *map};
  mask->map.scale_x *= static_cast<float>(outputs.input().width) / static_cast<float>(found.width);
  mask->map.scale_y *=
      static_cast<float>(outputs.input().height) / static_cast<float>(found.height);
  if (classes == nullptr) return PIPIT_OK;
  const Table& scores = found.table;
  if (std::cmp_less(capacity, scores.rows))
    return fail(error, PIPIT_INVALID_ARGUMENT, "the mask needs ", scores.rows, " bytes, and has ",
                capacity);

  // sigmoid(x) > t exactly where x > log(t / (1 - t)).
  const float share = meaning.thresholds.score,
              threshold = meaning.head.has_logits() ? std::log(share / (1 - share)) : share;
  // A file that records no head compares its one channel with the threshold, whatever that holds.
  const bool has_probabilities = instance->model->head() != nullptr && !meaning.head.has_logits();
  for (int32_t pixel = 0; pixel < scores.rows; ++pixel) {
    pipit_class best = scores.best_in(pixel, 0, scores.columns);
    if (std::isnan(best.score)) return fail_as_score(best.score, error);
    if (found.has_class_numbers()) {
      if (best.score < 0 || best.score > 255)
        return fail(error, PIPIT_INVALID_INPUT, "the mask has a class outside 0 to 255");
      best.index = static_cast<int32_t>(best.score);
    } else if (scores.columns == 1) {
      if (has_probabilities && !is_probability(best.score)) return fail_as_score(best.score, error);
      best.index = best.score > threshold ? 1 : 0;
    }
    classes[pixel] = static_cast<uint8_t>(best.index);
  }
  return PIPIT_OK;
}
