#pragma once

#include "kernels/scalar/pointwise.h"

namespace pipit::scalar {

/// Keys' cubic convolution kernel with parameter `a`.
template <class T>
PIPIT_SCALAR T cubic_weight(T distance, T a) {
  const T x = std::abs(distance);
  if (x <= 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
  return x < 2 ? ((a * x - 5 * a) * x + 8 * a) * x - 4 * a : 0;
}

struct GridSample : PerElement {
  template <class Memory, class Team>
  PIPIT_SCALAR static bool run(const Step& step, const Item<Team>& item) {
    const Tensor &image = step.inputs[0], &grid = step.inputs[1];
    const int spatial_rank = image.rank - 2;
    Dims point{item.index[0]};
    for (int axis = 0; axis < spatial_rank; ++axis) point[axis + 1] = item.index[axis + 2];
    std::array<Taps, max_spatial_rank> taps;
    for (int axis = 0; axis < spatial_rank; ++axis) {
      point[spatial_rank + 1] = spatial_rank - 1 - axis;  // the grid lists x first
      taps[axis] = taps_at(step, load_at<Memory>(grid, point), image.shape[axis + 2],
                           image.strides[axis + 2]);
    }
    const int32_t plane = item.index[0] * image.strides[0] + item.index[1] * image.strides[1];
    float sum = 0;
    for (const Tap& a : taps[0].list) {
      for (const Tap& b : taps[1].list) {
        for (const Tap& c : taps[2].list) {
          sum += a.weight * b.weight * c.weight *
                 Memory::load(image, plane + a.offset + b.offset + c.offset);
        }
      }
    }
    store_at<Memory>(step.output(), item.index, sum);
    return true;
  }

 private:
  struct Tap {
    int32_t offset;
    float weight;
  };
  struct Taps {
    InlineList<Tap, 4> list{1, {Tap{0, 1}}};
  };

  /// Applies the border rule to a position in pixels.
  PIPIT_SCALAR static float bring_inside(const Step& step, float at, float last) {
    if (step.border == Border::reflect) {
      const float low = step.align_corners ? 0 : -0.5F, span = last - 2 * low;
      const float phase = span > 0 ? std::fmod(std::abs(at - low), 2 * span) : 0;
      at = low + (phase > span ? 2 * span - phase : phase);
    }
    return step.border == Border::zeros ? at : clamp(at, 0.0F, last);
  }

  PIPIT_SCALAR static Taps taps_at(const Step& step, float coordinate, int32_t extent,
                                   int32_t stride) {
    const auto last = static_cast<float>(extent - 1);
    float at =
        step.align_corners ? (coordinate + 1) / 2 * last : ((coordinate + 1) * (last + 1) - 1) / 2;
    if (step.interpolation != Interpolation::cubic) at = bring_inside(step, at, last);
    Taps taps{{}};
    const auto add_tap = [&](float position, float weight) {
      position = bring_inside(step, position, last);
      // Also false for NaN, so no coordinate leads outside the image.
      if (position >= 0 && position <= last) {
        const auto pixel =
            static_cast<int32_t>(minimum<int64_t>(static_cast<int64_t>(position), extent - 1));
        taps.list.push_back({pixel * stride, weight});
      }
    };
    const float below = std::floor(at), fraction = at - below;
    if (step.interpolation == Interpolation::nearest) {
      add_tap(std::rint(at), 1);
    } else if (step.interpolation == Interpolation::linear) {
      add_tap(below, 1 - fraction);
      add_tap(below + 1, fraction);
    } else {
      for (int tap = -1; tap <= 2; ++tap) {
        const auto shift = static_cast<float>(tap);
        add_tap(below + shift, cubic_weight(fraction - shift, -0.75F));
      }
    }
    return taps;
  }
};

}  // namespace pipit::scalar
