#pragma once

#include "kernels/scalar/lanes.h"

namespace pipit::scalar {

/// The k best elements of each lane, best first. Ties go to the lower position, and NaN counts as
/// the largest value.
struct TopK : PerLane {
  template <class Memory, class Team>
  PIPIT_SCALAR static bool run(const Step& step, const Item<Team>& item) {
    const Ranking<Memory, Team> ranking{{step, item}, step};
    const int32_t k = step.output().shape[step.axis];
    if (k == 1) {
      int32_t best = 0;
      const auto better = [&](int32_t a, int32_t b) { return ranking.is_before(a, b) ? a : b; };
      ranking.lane.for_each([&](int32_t position) { best = better(position, best); });
      best = item.team.combine(best, better);
      if (item.team.member() == 0) ranking.set(0, best);
    } else if (item.team.member() == 0) {
      ranking.select_by_heap(k);
    }
    item.team.sync();
    for (int64_t place = item.team.member(); place < k; place += item.team.size()) {
      const auto at = static_cast<int32_t>(place);
      Memory::store(step.output(), ranking.lane.offset_in(step.output(), at),
                    ranking.lane[ranking.get(at)]);
    }
    return true;
  }

 private:
  /// Positions in a lane, kept in the step's output of indices.
  template <class Memory, class Team>
  struct Ranking {
    Lane<Memory, Team> lane;
    const Step& step;

    PIPIT_SCALAR int32_t get(int32_t place) const {
      const int64_t position =
          Plain<int64_t>::load(step.outputs[1], lane.offset_in(step.outputs[1], place));
      // In range already, unless a damaged plan lays the two outputs over each other.
      return static_cast<int32_t>(clamp<int64_t>(position, 0, lane.size() - 1));
    }

    PIPIT_SCALAR void set(int32_t place, int32_t position) const {
      Plain<int64_t>::store(step.outputs[1], lane.offset_in(step.outputs[1], place), position);
    }

    PIPIT_SCALAR bool is_before(int32_t a, int32_t b) const {
      const auto x = lane[a], y = lane[b];
      if (x == y || (is_nan(x) && is_nan(y))) return a < b;
      return (x > y || is_nan(x)) == (step.reduction == Reduction::maximum);
    }

    /// Puts `position` at `place` or below it, in a heap of `count` with the worst on top.
    PIPIT_SCALAR void sink(int32_t position, int32_t place, int32_t count) const {
      while (place < count / 2) {
        int32_t child = 2 * place + 1;
        if (child + 1 < count && is_before(get(child), get(child + 1))) ++child;
        if (!is_before(position, get(child))) break;
        set(place, get(child));
        place = child;
      }
      set(place, position);
    }

    PIPIT_SCALAR void select_by_heap(int32_t k) const {
      for (int32_t place = k - 1; place >= 0; --place) sink(place, place, k);
      for (int32_t position = k; position < lane.size(); ++position) {
        if (is_before(position, get(0))) sink(position, 0, k);
      }
      for (int32_t last = k - 1; last > 0; --last) {
        const int32_t displaced = get(last);
        set(last, get(0));
        sink(displaced, 0, last);
      }
    }
  };
};

}  // namespace pipit::scalar
