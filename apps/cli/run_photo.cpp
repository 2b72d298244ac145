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

/// Whether the first output is one row of numbers for each picture of the batch.
bool has_a_row_for_each_picture(const Session& session) {
  const pipit_shape input = session.inputs()[0].shape;
  const int64_t batch = input.rank == 4 ? input.dims[0] : 1;
  const pipit_shape output = session.outputs()[0].shape;
  std::vector<int64_t> extents(output.dims, output.dims + output.rank);
  if (!extents.empty() && extents[0] == batch) extents.erase(extents.begin());
  std::erase(extents, 1);
  return extents.size() <= 1;
}

/// Whether the results have a decoder, or can be read as a classifier's without one. If only the
/// tensors may be wanted, a failure to read them as classes is no error.
bool has_findings(Session& session, const pipit_frame_map& map, bool writes_tensors) {
  if (session.model().task() != PIPIT_TASK_UNKNOWN) return true;
  // Wide integers are indices, as from ArgMax, and no scores.
  const auto type = session.outputs()[0].type;
  if (type == PIPIT_I32 || type == PIPIT_I64 || !has_a_row_for_each_picture(session)) return false;
  std::array<pipit_class, 1> room{};
  std::span<pipit_class> best;
  return !writes_tensors || session.instance().decode_classes(map, room, best).ok();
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

void run_photo(Session& session, const std::string& path, bool writes_tensors) {
  const pipit_frame_map map = set_photo(session, io::read_photo(path));
  const auto start = std::chrono::steady_clock::now();
  session.run();
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;

  if (has_findings(session, map, writes_tensors)) {
    print_findings(session, map);
  } else if (!writes_tensors) {
    fail(
        "the model has no decoder, and its first output {} is not one score for each class; write "
        "its tensors with -o DIR, or compile it with --preset or --decoder",
        array_of(session.outputs()[0]).shape);
  }
  fmt::println("{:.1f} ms on {}, in {} of memory ({} of activations)", time.count(),
               session.backend().describe(),
               describe_bytes(session.memory().block_bytes + session.memory().device_bytes),
               describe_bytes(session.program().arena_bytes()));
}

}  // namespace pipit::cli
