#include "apps/camera/report.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <cmath>
#include <span>

#include "apps/cli/results.h"

namespace pipit::camera {
namespace {

using Json = nlohmann::ordered_json;

double rounded(double value, double parts) { return std::round(value * parts) / parts; }

Json json_of(const Class& found, const char* measure = "score") {
  return {{"label", found.label}, {"class", found.index}, {measure, rounded(found.score, 1e5)}};
}

Json json_of(const Object& object) {
  const pipit_detection& box = object.box;
  const auto pixels = [](auto... values) { return Json::array({rounded(values, 100)...}); };
  Json json = json_of(Class{box.best.index, object.label, box.best.score});
  json["box"] = pixels(box.left, box.top, box.right, box.bottom);
  for (const auto& [x, y] : std::span(box.landmarks, box.landmark_count))
    json["landmarks"].push_back(pixels(x, y));
  if (object.closer_look) json["classified"] = json_of(*object.closer_look);
  return json;
}

}  // namespace

std::string as_json(int64_t frame_number, const Shot& shot, const Findings& findings) {
  Json json{{"frame", frame_number},
            {"time", rounded(shot.time, 1000)},
            {"width", shot.frame.width},
            {"height", shot.frame.height}};
  if (!shot.photo.empty()) json["file"] = shot.photo;
  if (shot.arrival) {
    const std::chrono::duration<double> latency = std::chrono::steady_clock::now() - *shot.arrival;
    json["latency"] = rounded(latency.count(), 1e5);
  }
  Json& list = json[findings.name] = Json::array();
  for (const Class& found : findings.classes)
    list.push_back(json_of(found, findings.mask_classes.empty() ? "score" : "share"));
  for (const Object& object : findings.objects) list.push_back(json_of(object));
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string as_list(const Shot& shot, const Findings& findings) {
  std::string text =
      shot.photo +
      (findings.classes.empty() && findings.objects.empty() ? ": nothing found\n" : ":\n");
  for (const Class& found : findings.classes)
    text += fmt::format(" {}\n", cli::describe_class(found.label, found.score));
  for (const auto& [box, label, closer_look] : findings.objects) {
    text += fmt::format(" {}", cli::describe_box(label, box));
    text += closer_look
                ? fmt::format(": {:.1f}% {}\n", 100 * closer_look->score, closer_look->label)
                : "\n";
  }
  return text;
}

}  // namespace pipit::camera
