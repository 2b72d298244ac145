// Ranks a detector's candidates, and suppresses those that overlap a better one.
#include "vision/head.h"
#include "vision/ranking.h"

namespace pipit::vision {
namespace {

struct Candidate {
  pipit_class best;
  int32_t index;
};

bool is_before(const Candidate& a, const Candidate& b) {
  return a.best.score != b.best.score ? a.best.score > b.best.score : a.index < b.index;
}

/// The best of the candidates that come after `last`, as many as there is room for.
std::span<Candidate> rank_after(const Candidate& last, const Head& head, float threshold,
                                std::span<Candidate> room) {
  Ranking<Candidate, is_before> ranking(room);
  std::array<float, Head::block> bounds{};
  for (int32_t first = 0, count = 0; first < head.count(); first += count) {
    count = std::min(Head::block, head.count() - first);
    head.bound_scores(first, std::span(bounds).first(count));
    for (int32_t i = 0; i < count; ++i) {
      if (bounds[i] <= threshold) continue;
      const Candidate candidate{head.best_of(first + i), first + i};
      if (candidate.best.score > threshold && is_before(last, candidate)) ranking.offer(candidate);
    }
  }
  return ranking.finish();
}

float area_of(const pipit_detection& box) {
  return (box.right - box.left) * (box.bottom - box.top);
}

bool overlap_by(const pipit_detection& a, const pipit_detection& b, float share) {
  const float width = std::min(a.right, b.right) - std::max(a.left, b.left),
              height = std::min(a.bottom, b.bottom) - std::max(a.top, b.top);
  return width > 0 && height > 0 &&
         width * height > share * (area_of(a) + area_of(b) - width * height);
}

void move_to_frame(pipit_detection& box, const pipit_frame_map& map) {
  const auto inside = [](float at, int32_t first, int32_t size) {
    return scalar::clamp(at, static_cast<float>(first),
                         static_cast<float>(first) + static_cast<float>(size));
  };
  for (float* x : {&box.left, &box.right})
    *x = inside(*x * map.scale_x + map.offset_x, map.region.x, map.region.width);
  for (float* y : {&box.top, &box.bottom})
    *y = inside(*y * map.scale_y + map.offset_y, map.region.y, map.region.height);
  for (auto& [x, y] : std::span(box.landmarks, box.landmark_count)) {
    x = x * map.scale_x + map.offset_x;
    y = y * map.scale_y + map.offset_y;
  }
}

/// It takes the candidates a roomful at a time, so that a crowd loses none to a limit of its own.
size_t select(const Head& head, const pipit_thresholds& thresholds,
              std::span<pipit_detection> kept) {
  std::array<Candidate, 1024> room;
  size_t count = 0;
  for (Candidate last{{0, std::numeric_limits<float>::infinity()}, -1}; count < kept.size();
       last = room.back()) {
    const std::span candidates = rank_after(last, head, thresholds.score, room);
    for (size_t next = 0; next < candidates.size() && count < kept.size(); ++next) {
      pipit_detection box = head.box_of(candidates[next].index);
      box.best = candidates[next].best;
      const auto hides = [&](const pipit_detection& better) {
        return better.best.index == box.best.index && overlap_by(better, box, thresholds.overlap);
      };
      if (std::isfinite(area_of(box)) &&
          !(head.needs_suppression() && std::ranges::any_of(kept.first(count), hides)))
        kept[count++] = box;
    }
    if (candidates.size() < room.size()) break;
  }
  return count;
}

}  // namespace

pipit_status check_boxes(const Outputs& outputs, pipit_error* error) {
  return Head().open(outputs, error);
}

}  // namespace pipit::vision

using namespace pipit;
using namespace pipit::vision;

pipit_status pipit_decode_boxes(const pipit_instance* instance, const pipit_frame_map* map,
                                const pipit_thresholds* thresholds, pipit_detection* detections,
                                size_t capacity, size_t* count, pipit_error* error) {
  if (detections == nullptr || count == nullptr)
    return fail(error, PIPIT_INVALID_ARGUMENT, "the detections or the count is null");
  *count = 0;
  Outputs outputs;
  Head head;
  PIPIT_TRY(outputs.open(instance, map, PIPIT_TASK_BOXES, error));
  PIPIT_TRY(head.open(outputs, error));
  pipit_thresholds own = thresholds != nullptr ? *thresholds : pipit_thresholds{};
  if (own.score == 0) own.score = outputs.model().score_threshold();
  if (own.overlap == 0) own.overlap = outputs.model().overlap_threshold();
  *count = select(head, own, {detections, capacity});
  for (pipit_detection& box : std::span(detections, *count)) move_to_frame(box, *map);
  return PIPIT_OK;
}
