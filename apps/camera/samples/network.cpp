#include "apps/camera/samples/samples.h"

namespace pipit::camera {

Network::Network(const std::string& path, pipit_task task, const cli::Backend& backend)
    : model(cli::open_model(path)) {
  if (model.task() != task && (model.task() != PIPIT_TASK_UNKNOWN || task != PIPIT_TASK_CLASSES)) {
    constexpr std::array results{"names no decoder", "gives classes", "gives boxes", "gives a mask",
                                 "gives text"};
    cli::fail(
        "{} {}, and this command needs a model that {}; see --preset and --decoder in pipit "
        "compile --help",
        path, results[model.task()], results[task]);
  }
  check(instance.create(model, {backend.context(), cli::choose_libraries(backend.device(), {})}));
  backend.save_plans();
}

}  // namespace pipit::camera
