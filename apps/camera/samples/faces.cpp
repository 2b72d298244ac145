// Two models on one context: a detector, and then a classifier on each region that it finds.
#include <cmath>

#include "apps/camera/samples/samples.h"

namespace pipit::camera {
namespace {

/// A square somewhat larger than the box, as classifiers of faces are trained on, inside the frame.
pipit_region region_around(const pipit_detection& box, const pipit_frame& frame) {
  constexpr float margin = 1.5F;
  const auto wanted =
      static_cast<int32_t>(margin * std::max(box.right - box.left, box.bottom - box.top));
  const int32_t side = std::clamp(wanted, 1, std::min(frame.width, frame.height));
  const auto start = [&](float low, float high, int32_t size) {
    return std::clamp(static_cast<int32_t>(std::lround((low + high) / 2)) - side / 2, 0,
                      size - side);
  };
  return {start(box.left, box.right, frame.width), start(box.top, box.bottom, frame.height), side,
          side};
}

Class classify_region(Network& classifier, const pipit_frame& frame, const pipit_region& region) {
  pipit_frame_map map{};
  std::array<pipit_class, 1> room{};
  std::span<pipit_class> best;
  check(classifier.instance.set_frame(frame, map, {.region = region}));
  check(classifier.instance.run());
  check(classifier.instance.decode_classes(map, room, best));
  return classifier.named(best[0]);
}

}  // namespace

void faces(const Arguments& arguments) {
  const cli::Backend backend(arguments.run);
  Network detector(arguments.model, PIPIT_TASK_BOXES, backend);
  Network classifier(arguments.second_model, PIPIT_TASK_CLASSES, backend);
  Pipeline pipeline(arguments.pipeline);
  while (const pipit_frame* frame = pipeline.next()) {
    pipit_frame_map map{};
    std::array<pipit_detection, most_objects> room;
    std::span<pipit_detection> boxes;
    check(detector.instance.set_frame(*frame, map));
    check(detector.instance.run());
    check(detector.instance.decode_boxes(map, room, boxes, arguments.thresholds));
    pipeline.lap("detecting");

    Findings findings{"detections"};
    for (const pipit_detection& box : boxes)
      findings.objects.push_back({box, detector.label_of(box.best.index),
                                  classify_region(classifier, *frame, region_around(box, *frame))});
    pipeline.lap("classifying");
    pipeline.publish(findings);
  }
  pipeline.finish();
}

}  // namespace pipit::camera
