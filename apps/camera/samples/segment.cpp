// The class of each pixel of each frame.
#include "apps/camera/samples/samples.h"

namespace pipit::camera {

void segment(const Arguments& arguments) {
  const cli::Backend backend(arguments.run);
  Network network(arguments.model, PIPIT_TASK_MASK, backend);
  Pipeline pipeline(arguments.pipeline);
  while (const pipit_frame* frame = pipeline.next()) {
    pipit_frame_map map{};
    check(network.instance.set_frame(*frame, map));
    pipeline.lap("pre-processing");
    check(network.instance.run());
    pipeline.lap("inference");

    Findings findings{"masks"};
    check(network.instance.decode_mask(map, {}, findings.mask));
    findings.mask_classes.resize(static_cast<size_t>(findings.mask.width) * findings.mask.height);
    check(network.instance.decode_mask(map, findings.mask_classes, findings.mask));
    for (const pipit_class& found : shares_of(findings, *frame))
      findings.classes.push_back(network.named(found));
    pipeline.lap("decoding");
    pipeline.publish(findings);
  }
  pipeline.finish();
}

}  // namespace pipit::camera
