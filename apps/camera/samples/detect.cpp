// The objects in each frame.
#include "apps/camera/samples/samples.h"

namespace pipit::camera {

void detect(const Arguments& arguments) {
  const cli::Backend backend(arguments.run);
  Network network(arguments.model, PIPIT_TASK_BOXES, backend);
  Pipeline pipeline(arguments.pipeline);
  while (const pipit_frame* frame = pipeline.next()) {
    pipit_frame_map map{};
    check(network.instance.set_frame(*frame, map));
    pipeline.lap("pre-processing");
    check(network.instance.run());
    pipeline.lap("inference");

    std::array<pipit_detection, most_objects> room;
    std::span<pipit_detection> boxes;
    check(network.instance.decode_boxes(map, room, boxes, arguments.thresholds));
    Findings findings{"detections"};
    for (const pipit_detection& box : boxes)
      findings.objects.push_back({box, network.label_of(box.best.index)});
    pipeline.lap("decoding");
    pipeline.publish(findings);
  }
  pipeline.finish();
}

}  // namespace pipit::camera
