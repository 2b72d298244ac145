// Steps in which some tensors are quantized.
#pragma once

#include "kernels/scalar/pointwise.h"

namespace pipit::scalar {

/// A Memory for f32, quantized bytes and i8 weights.
struct Quantized {
  using Value = float;
  using Sum = double;
  static constexpr bool has_scales = true;

  PIPIT_SCALAR static float load(const Tensor& tensor, int32_t offset) {
    if (tensor.type == DataType::f32) return Plain<float>::load(tensor, offset);
    if (tensor.type == DataType::i8) return Plain<int8_t>::load(tensor, offset);
    const int32_t steps = Plain<uint8_t>::load(tensor, offset) - tensor.grid.zero_point;
    return static_cast<float>(steps) * tensor.grid.scale;
  }

  PIPIT_SCALAR static void store(const Tensor& tensor, int32_t offset, float value) {
    if (tensor.grid) {
      Plain<uint8_t>::store(tensor, offset, byte_on(tensor.grid, value));
    } else {
      Plain<float>::store(tensor, offset, value);
    }
  }

  PIPIT_SCALAR static uint8_t byte_on(Grid grid, float value) {
    return static_cast<uint8_t>(steps_on(grid.scale, static_cast<float>(grid.zero_point), value));
  }
};

struct LookUp : PerElement {
  template <class Memory, class Team>
  PIPIT_SCALAR static bool run(const Step& step, const Item<Team>& item) {
    const Dims entry{load_at<Plain<uint8_t>>(step.inputs[0], item.index)};
    store_at<Memory>(step.output(), item.index, load_at<Memory>(step.inputs[1], entry));
    return true;
  }
};

}  // namespace pipit::scalar
