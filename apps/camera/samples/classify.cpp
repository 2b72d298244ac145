// The five most likely classes of each frame.
#include "apps/camera/samples/samples.h"

namespace pipit::camera {

void classify(const Arguments& arguments) {
  const cli::Backend backend(arguments.run);
  Network network(arguments.model, PIPIT_TASK_CLASSES, backend);
  Pipeline pipeline(arguments.pipeline);
  while (const pipit_frame* frame = pipeline.next()) {
    pipit_frame_map map{};
    check(network.instance.set_frame(*frame, map));
    pipeline.lap("pre-processing");
    check(network.instance.run());
    pipeline.lap("inference");

    std::array<pipit_class, 5> room{};
    std::span<pipit_class> best;
    check(network.instance.decode_classes(map, room, best));
    Findings findings{"classes"};
    for (const pipit_class& found : best) findings.classes.push_back(network.named(found));
    pipeline.lap("decoding");
    pipeline.publish(findings);
  }
  pipeline.finish();
}

}  // namespace pipit::camera
