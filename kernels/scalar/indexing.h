// Ops that read positions from a tensor, and so check each one.
#pragma once

#include "kernels/scalar/pointwise.h"

namespace pipit::scalar {

/// The offset in `data` of `index`, with its coordinates on the step's axes replaced by those in
/// the inputs from `first` on. Negative ones count from the end. False if one is out of range.
PIPIT_SCALAR bool redirect(const Step& step, int first, const Tensor& data, const Dims& index,
                           int32_t& offset) {
  offset = 0;
  for (int axis = 0; axis < data.rank; ++axis) {
    int64_t coordinate = index[axis];
    if (step.has_axis(axis)) {
      coordinate = load_at<Plain<int64_t>>(step.inputs[first++], index);
      if (coordinate < 0) coordinate += data.shape[axis];
      if (coordinate < 0 || coordinate >= data.shape[axis]) return false;
    }
    offset += static_cast<int32_t>(coordinate) * data.strides[axis];
  }
  return true;
}

struct Gather : PerElement {
  template <class Memory, class Team>
  PIPIT_SCALAR static bool run(const Step& step, const Item<Team>& item) {
    int32_t offset = 0;
    if (!redirect(step, 1, step.inputs[0], item.index, offset)) return false;
    store_at<Memory>(step.output(), item.index, Memory::load(step.inputs[0], offset));
    return true;
  }
};

/// One item, since updates may meet at one element.
struct Scatter : PerElement {
  static constexpr bool uses_team = true;
  static constexpr Dims domain(const Step& /*step*/) { return {1, 1, 1, 1, 1, 1, 1, 1}; }

  template <class Memory, class Team>
  PIPIT_SCALAR static bool run(const Step& step, const Item<Team>& item) {
    const Tensor &updates = step.inputs[1], &output = step.output();
    for (int64_t at = item.team.member(); at < output.elements(); at += item.team.size()) {
      const Dims index = unravel(static_cast<int32_t>(at), output.shape, output.rank);
      store_at<Memory>(output, index, load_at<Memory>(step.inputs[0], index));
    }
    item.team.sync();
    // ONNX forbids repeated indices unless a reduction combines them.
    const int workers = step.reduction == Reduction::replace ? item.team.size() : 1;
    if (item.team.member() >= workers) return true;
    for (int64_t at = item.team.member(); at < updates.elements(); at += workers) {
      const Dims index = unravel(static_cast<int32_t>(at), updates.shape, updates.rank);
      int32_t offset = 0;
      if (!redirect(step, 2, output, index, offset)) return false;
      Memory::store(
          output, offset,
          fold(step.reduction, Memory::load(output, offset), load_at<Memory>(updates, index)));
    }
    return true;
  }
};

struct Resample : PerElement {
  template <class Memory, class Team>
  PIPIT_SCALAR static bool run(const Step& step, const Item<Team>& item) {
    const Tensor &input = step.inputs[0], &positions = step.inputs[1], &weights = step.inputs[2];
    Dims start = item.index;
    start[step.axis] = 0;
    const int32_t offset = input.offset_of(start);
    typename Memory::Value sum = 0;
    for (int32_t tap = 0; tap < positions.shape[1]; ++tap) {
      const Dims entry{item.index[step.axis], tap};
      const int32_t position = load_at<Plain<int32_t>>(positions, entry);
      if (position < 0 || position >= input.shape[step.axis]) return false;
      const auto weight = load_at<Memory>(weights, entry);
      if (weight == 0) continue;  // or an infinity beside the pixel would make it NaN
      sum += weight * Memory::load(input, offset + position * input.strides[step.axis]);
    }
    store_at<Memory>(step.output(), item.index, sum);
    return true;
  }
};

}  // namespace pipit::scalar
