// Takes a raw frame through the vision API, for the tests and the benchmark. Its one argument and
// its answer are JSON.
#include <nlohmann/json.hpp>

#include <chrono>

#include "apps/cli/session.h"
#include "apps/io/files.h"

namespace {

using namespace pipit;
using nlohmann::json;

template <class Action>
double median_ms(double seconds, const Action& action) {
  using Clock = std::chrono::steady_clock;
  std::vector<double> times;
  const auto end = Clock::now() + std::chrono::duration<double>(seconds);
  do {
    const auto start = Clock::now();
    action();
    times.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
  } while (Clock::now() < end);
  std::ranges::sort(times);
  return times[times.size() / 2];
}

json answer(const json& request) {
  cli::Session session(cli::open_model(request["model"]), {.threads = request.value("threads", 2)});
  Instance& instance = session.instance();
  pipit_frame frame{.format = request["format"],
                    .width = request["width"],
                    .height = request["height"],
                    .is_bt709 = request.value("bt709", 0),
                    .is_full_range = request.value("full_range", 0)};
  // Each in a block of its exact size, so that a sanitizer sees a read past its end.
  std::vector<std::vector<uint8_t>> planes;
  for (const std::string file : request["planes"]) {
    const std::string bytes = io::read_file(file);
    frame.strides[planes.size()] =
        request.contains("strides") ? request["strides"][planes.size()].get<int>() : 0;
    const size_t index = planes.size();
    frame.planes[index] = planes.emplace_back(bytes.begin(), bytes.end()).data();
  }
  const auto [x, y, width, height] = request.value("region", std::array<int32_t, 4>{});
  const pipit_frame_options options{{x, y, width, height}, request.value("slot", 0)};
  const double seconds = request.value("seconds", 0.0);
  pipit_frame_map map{};
  const auto set_frame = [&] { cli::check(instance.set_frame(frame, map, options)); };
  json reply{{"prepare_ms", median_ms(seconds, set_frame)},
             {"map", {map.scale_x, map.scale_y, map.offset_x, map.offset_y}}};

  io::PendingFiles files;
  files.add(request["input"].get<std::string>(),
            io::encode_npy(cli::array_of(session.inputs()[0])));
  files.commit();
  if (session.model().task() == PIPIT_TASK_MASK) {
    session.run();
    std::vector<uint8_t> classes(session.outputs()[0].bytes);
    pipit_mask mask{};
    cli::check(instance.decode_mask(map, classes, mask));
    classes.resize(static_cast<size_t>(mask.width) * mask.height);
    reply["mask"] = classes;
  }
  if (session.model().task() != PIPIT_TASK_BOXES) return reply;
  std::vector<pipit_detection> room(request.value("capacity", 1000));
  std::span<pipit_detection> boxes;
  reply["total_ms"] = median_ms(seconds, [&] {
    set_frame();
    session.run();
    cli::check(instance.decode_boxes(map, room, boxes));
  });
  reply["boxes"] = json::array();
  for (const pipit_detection& box : boxes)
    reply["boxes"].push_back(
        {box.left, box.top, box.right, box.bottom, box.best.score, box.best.index});
  return reply;
}

}  // namespace

int main(int count, char** words) try {
  fmt::println("{}", answer(json::parse(count == 2 ? words[1] : "")).dump());
  return 0;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
