// Ranks a detector's candidates, and suppresses those that overlap a better one.
#include "vision/candidates.h"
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

/// Cuts `ranked` down to the best of the candidates that come after `last`.
pipit_status rank_after(const Candidate& last, const Candidates& candidates, float threshold,
                        std::span<Candidate>& ranked, pipit_error* error) {
  Ranking<Candidate, is_before> ranking(ranked);
  std::array<float, Candidates::block> bounds{};
  for (int32_t first = 0, count = 0; first < candidates.count(); first += count) {
    count = std::min(Candidates::block, candidates.count() - first);
    candidates.bound_scores(first, std::span(bounds).first(count));
    for (int32_t i = 0; i < count; ++i) {
      if (bounds[i] <= threshold) continue;
      Candidate candidate{.index = first + i};
      PIPIT_TRY(candidates.best_of(candidate.index, candidate.best, error));
      if (candidate.best.score > threshold && is_before(last, candidate)) ranking.offer(candidate);
    }
  }
  ranked = ranking.finish();
  return PIPIT_OK;
}

float area_of(const pipit_detection& box) {
  return (box.right - box.left) * (box.bottom - box.top);
}

/// Fractions that are taken for pixels give such a box, and no detector does.
bool lies_in_the_first_pixel(const pipit_detection& box) {
  return area_of(box) > 0 && std::min(box.left, box.top) > -0.5F &&
         std::max(box.right, box.bottom) < 1.5F;
}

/// A centre and a size that are taken for corners give such a box. A detector's own may be inside
/// out by less than a cell.
bool is_inside_out(const pipit_detection& box) {
  return box.right < box.left - 8 || box.bottom < box.top - 8;
}

pipit_status check_box(const pipit_detection& box, pipit_error* error) {
  if (!std::isfinite(area_of(box)))
    return fail(error, PIPIT_INVALID_INPUT, "the model gives a box that is not finite");
  if (is_inside_out(box))
    return fail(error, PIPIT_INVALID_INPUT,
                "the model gives a box that is inside out, so its boxes are not in the form that "
                "its decoder takes");
  if (lies_in_the_first_pixel(box))
    return fail(error, PIPIT_INVALID_INPUT,
                "the model gives a box in fractions where its decoder takes pixels; compile it "
                "again, with the right --preset or --decoder");
  return PIPIT_OK;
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

}  // namespace

bool overlap_by(const pipit_detection& a, const pipit_detection& b, float share) {
  const float width = std::min(a.right, b.right) - std::max(a.left, b.left),
              height = std::min(a.bottom, b.bottom) - std::max(a.top, b.top);
  return width > 0 && height > 0 &&
         width * height > share * (area_of(a) + area_of(b) - width * height);
}

// It ranks the candidates a bufferful at a time, so that a crowd loses none to a limit of its own.
pipit_status select_boxes(const Candidates& candidates, const pipit_thresholds& thresholds,
                          std::span<pipit_detection>& kept, pipit_error* error) {
  const Suppression suppression = candidates.suppression();
  std::array<Candidate, 1024> buffer;
  size_t count = 0;
  for (Candidate last{{0, std::numeric_limits<float>::infinity()}, -1}; count < kept.size();
       last = buffer.back()) {
    std::span<Candidate> ranked = buffer;
    PIPIT_TRY(rank_after(last, candidates, thresholds.score, ranked, error));
    for (size_t next = 0; next < ranked.size() && count < kept.size(); ++next) {
      pipit_detection box = candidates.box_of(ranked[next].index);
      box.best = ranked[next].best;
      PIPIT_TRY(check_box(box, error));
      const auto hides = [&](const pipit_detection& better) {
        return (suppression == Suppression::across_classes ||
                better.best.index == box.best.index) &&
               overlap_by(better, box, thresholds.overlap);
      };
      if (suppression == Suppression::none || std::ranges::none_of(kept.first(count), hides))
        kept[count++] = box;
    }
    if (ranked.size() < buffer.size()) break;
  }
  kept = kept.first(count);
  return PIPIT_OK;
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
  Meaning meaning;
  Candidates candidates;
  PIPIT_TRY(open_outputs(instance, map, PIPIT_TASK_BOXES, outputs, meaning, error));
  PIPIT_TRY(candidates.open(outputs, meaning, error));
  pipit_thresholds own = thresholds != nullptr ? *thresholds : pipit_thresholds{};
  if (own.score == 0) own.score = meaning.thresholds.score;
  if (own.overlap == 0) own.overlap = meaning.thresholds.overlap;
  std::span kept(detections, capacity);
  PIPIT_TRY(select_boxes(candidates, own, kept, error));
  for (pipit_detection& box : kept) move_to_frame(box, *map);
  *count = kept.size();
  return PIPIT_OK;
}
