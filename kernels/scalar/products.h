// Sums of products: matrices, convolutions and their windows.
#pragma once

#include "kernels/scalar/pointwise.h"

namespace pipit::scalar {

/// `count` elements of a tensor, `stride` apart.
struct Run {
  const Tensor& tensor;
  int32_t offset;
  int32_t stride;
};

/// Four terms at a time shorten the chain of additions that wait for each other.
template <class Sum, class Term>
PIPIT_SCALAR Sum sum_terms(int32_t count, Term term) {
  Sum sum = 0;
  int32_t i = 0;
  for (; i < count - 3; i += 4)
    sum = add<Sum>(sum, add(add(term(i), term(i + 1)), add(term(i + 2), term(i + 3))));
  for (; i < count; ++i) sum = add<Sum>(sum, term(i));
  return sum;
}

template <class Memory>
PIPIT_SCALAR typename Memory::Sum dot(const Run& a, const Run& b, int32_t count) {
  using Sum = typename Memory::Sum;
  return sum_terms<Sum>(count, [&](int32_t i) {
    return multiply<Sum>(Memory::load(a.tensor, a.offset + i * a.stride),
                         Memory::load(b.tensor, b.offset + i * b.stride));
  });
}

template <class Memory>
PIPIT_SCALAR void finish_product(const Step& step, typename Memory::Sum sum, const Dims& index) {
  if constexpr (requires { Memory::has_scales; }) {
    if (has_scaled_weights(step)) sum *= load_at<Memory>(step.inputs[2], index);
  }
  finish_at<Memory>(step, static_cast<typename Memory::Value>(sum), index);
}

struct Matmul : PerElement {
  template <class Memory, class Team>
  PIPIT_SCALAR static bool run(const Step& step, const Item<Team>& item) {
    const Tensor &a = step.inputs[0], &b = step.inputs[1];
    const int row = a.rank - 2, column = a.rank - 1;
    Dims in_a = item.index, in_b = item.index;
    in_a[column] = in_b[row] = 0;
    const auto sum = dot<Memory>({a, a.offset_of(in_a), a.strides[column]},
                                 {b, b.offset_of(in_b), b.strides[row]}, a.shape[column]);
    finish_product<Memory>(step, sum, item.index);
    return true;
  }
};

/// Calls `visit(input offset, weight offset)` for each tap of the window at `index` that falls on
/// the input, from spatial axis `Axis` on.
template <bool Transposed, int Axis = 0, class Visit>
PIPIT_SCALAR void for_each_tap(const Step& step, const Dims& index, int32_t pixel, int32_t weight,
                               Visit&& visit) {
  if constexpr (Axis < max_spatial_rank) {
    if (Axis < step.window.size()) {
      const WindowAxis& window = step.window[Axis];
      const Tensor& input = step.inputs[0];
      for (int32_t tap = 0; tap < window.size; ++tap) {
        const int32_t reach = tap * window.dilation - window.pad_begin;
        const int32_t back = index[Axis + 2] - reach;
        if (Transposed && back % window.stride != 0) continue;
        const int32_t at =
            Transposed ? back / window.stride : index[Axis + 2] * window.stride + reach;
        if (at < 0 || at >= input.shape[Axis + 2]) continue;
        for_each_tap<Transposed, Axis + 1>(step, index, pixel + at * input.strides[Axis + 2],
                                           weight + tap * step.inputs[1].strides[Axis + 2], visit);
      }
      return;
    }
  }
  visit(pixel, weight);
}

template <bool Transposed>
struct Convolution : PerElement {
  template <class Memory, class Team>
  PIPIT_SCALAR static bool run(const Step& step, const Item<Team>& item) {
    const Tensor &input = step.inputs[0], &weights = step.inputs[1];
    const int32_t channel = item.index[1], depth = weights.shape[1];
    const int32_t group = channel / (weights.shape[0] / step.groups);
    typename Memory::Sum sum = 0;
    for_each_tap<Transposed>(
        step, item.index, item.index[0] * input.strides[0] + group * depth * input.strides[1],
        channel * weights.strides[0], [&](int32_t pixel, int32_t weight) {
          sum = add(sum, dot<Memory>({input, pixel, input.strides[1]},
                                     {weights, weight, weights.strides[1]}, depth));
        });
    finish_product<Memory>(step, sum, item.index);
    return true;
  }
};

struct Pool : PerElement {
  template <class Memory, class Team>
  PIPIT_SCALAR static bool run(const Step& step, const Item<Team>& item) {
    using Sum = typename Memory::Sum;
    const Tensor& input = step.inputs[0];
    Sum result = identity_of<Sum>(step.reduction), taps = 0;
    for_each_tap<false>(step, item.index,
                        item.index[0] * input.strides[0] + item.index[1] * input.strides[1], 0,
                        [&](int32_t pixel, int32_t /*weight*/) {
                          result = fold<Sum>(step.reduction, result, Memory::load(input, pixel));
                          ++taps;
                        });
    if (step.count_padding) {
      taps = 1;
      for (const WindowAxis& window : step.window) taps *= static_cast<Sum>(window.size);
    }
    if (step.reduction == Reduction::mean) result /= taps;
    store_at<Memory>(step.output(), item.index, static_cast<typename Memory::Value>(result));
    return true;
  }
};

}  // namespace pipit::scalar
