#include "vision/outputs.h"

namespace pipit::vision {
namespace {

struct Segmentation {
  /// A row for each pixel.
  Table scores;
  int32_t width = 0, height = 0;
  /// An integer output of one channel has the classes themselves.
  bool has_classes() const {
    return scores.columns == 1 && !is_floating(scores.type) && scores.scale == 1;
  }
};

/// The output has its channels on the same side as the input, unless only the other order keeps the
/// input's aspect.
pipit_status find_segmentation(const Outputs& outputs, Segmentation& found, pipit_error* error) {
  const auto [rank, dims] = outputs.shape(0);
  const ImageInput& input = outputs.input();
  const auto distortion = [&](int32_t height, int32_t width) {
    return std::abs(static_cast<double>(height) * input.width /
                        (static_cast<double>(width) * input.height) -
                    1);
  };
  if (rank == 2) {
    found = {outputs.table(0, 1), dims[1], dims[0]};
  } else if (rank == 3) {
    const double planar = distortion(dims[1], dims[2]), interleaved = distortion(dims[0], dims[1]);
    found = (planar == interleaved ? input.is_planar : planar < interleaved)
                ? Segmentation{outputs.table(0, dims[1] * dims[2]).transposed(), dims[2], dims[1]}
                : Segmentation{outputs.table(0), dims[1], dims[0]};
  }
  if (found.width == 0 || found.scores.columns > 256)
    return outputs.fail_to_fit(
        "a first output of [classes, height, width] or [height, width, classes], with at most 256 "
        "classes,",
        error);
  return found.scores.columns > 1 ? outputs.check_labels(found.scores.columns, error) : PIPIT_OK;
}

}  // namespace

pipit_status check_mask(const Outputs& outputs, pipit_error* error) {
  Segmentation unused;
  return find_segmentation(outputs, unused, error);
}

}  // namespace pipit::vision

using namespace pipit;
using namespace pipit::vision;

pipit_status pipit_decode_mask(const pipit_instance* instance, const pipit_frame_map* map,
                               uint8_t* classes, size_t capacity, pipit_mask* mask,
                               pipit_error* error) {
  if (mask == nullptr) return fail(error, PIPIT_INVALID_ARGUMENT, "the mask is null");
  Outputs outputs;
  Segmentation found;
  PIPIT_TRY(outputs.open(instance, map, PIPIT_TASK_MASK, error));
  PIPIT_TRY(find_segmentation(outputs, found, error));
  *mask = {found.width, found.height, *map};
  mask->map.scale_x *= static_cast<float>(outputs.input().width) / static_cast<float>(found.width);
  mask->map.scale_y *=
      static_cast<float>(outputs.input().height) / static_cast<float>(found.height);
  if (classes == nullptr) return PIPIT_OK;
  const Table& scores = found.scores;
  if (std::cmp_less(capacity, scores.rows))
    return fail(error, PIPIT_INVALID_ARGUMENT, "the mask needs ", scores.rows, " bytes, and has ",
                capacity);
  const float threshold = outputs.model().score_threshold();
  for (int32_t pixel = 0; pixel < scores.rows; ++pixel) {
    const pipit_class best = scores.best_in(pixel, 0, scores.columns);
    if (found.has_classes() && (best.score < 0 || best.score > 255))
      return fail(error, PIPIT_INVALID_INPUT, "the mask has a class outside 0 to 255");
    const int32_t alone =
        found.has_classes() ? static_cast<int32_t>(best.score) : (best.score > threshold ? 1 : 0);
    classes[pixel] = static_cast<uint8_t>(scores.columns > 1 ? best.index : alone);
  }
  return PIPIT_OK;
}
