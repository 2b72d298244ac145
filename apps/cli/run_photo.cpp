#include "apps/cli/run_photo.h"

#include <chrono>

#include "apps/cli/describe.h"
#include "apps/cli/results.h"
#include "apps/io/photo.h"

namespace pipit::cli {
namespace {

void print_findings(Session& session, const pipit_frame_map& map) {
  const Instance& instance = session.instance();
  const Model& model = session.model();
  const pipit_task task = model.task();
  if (task == PIPIT_TASK_TEXT) {
    std::vector<char> text(session.outputs()[0].bytes + 1);
    check(instance.decode_text(map, text));
    fmt::println("{}", text.data());
  } else if (task == PIPIT_TASK_BOXES) {
    std::vector<pipit_detection> room(1000);
    std::span<pipit_detection> boxes;
    check(instance.decode_boxes(map, room, boxes));
    for (const pipit_detection& box : boxes)
      fmt::println("{}", describe_box(label_of(model, box.best.index), box));
  } else if (task == PIPIT_TASK_MASK) {
    fmt::println("the model gives a mask, which pipit-camera segment draws");
  } else {
    std::array<pipit_class, 5> room{};
    std::span<pipit_class> best;
    check(instance.decode_classes(map, room, best));
    for (const pipit_class& found : best)
      fmt::println("{}", describe_class(label_of(model, found.index), found.score));
  }
}

}  // namespace

pipit_frame_map set_photo(Session& session, const io::Photo& photo, int slot) {
  if (description_of(*session.model().get()).image_recipe() == nullptr) {
    fail(
        "the model has no image recipe for photos; compile it with --preset imagenet, or --mean "
        "and --std, or give it .npy files");
  }
  if (session.inputs().size() != 1)
    fail("a photo fills one input, and the model has {}", session.inputs().size());
  pipit_frame_map map{};
  check(session.instance().set_frame(photo.frame(), map, {.slot = slot}));
  return map;
}

void run_photo(Session& session, const std::string& path) {
  const pipit_frame_map map = set_photo(session, io::read_photo(path));
  const auto start = std::chrono::steady_clock::now();
  session.run();
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;

  print_findings(session, map);
  fmt::println("{:.1f} ms on {}, in {} of memory ({} of activations)", time.count(),
               session.backend().describe(),
               describe_bytes(session.memory().block_bytes + session.memory().device_bytes),
               describe_bytes(session.program().arena_bytes()));
}

}  // namespace pipit::cli
