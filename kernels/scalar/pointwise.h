// Ops whose output element depends on the same element of each input.
#pragma once

#include "kernels/scalar/functions.h"

namespace pipit::scalar {

template <class Memory>
PIPIT_SCALAR typename Memory::Value load_at(const Tensor& tensor, const Dims& index) {
  return Memory::load(tensor, tensor.offset_of(index));
}

template <class Memory>
PIPIT_SCALAR void store_at(const Tensor& tensor, const Dims& index, typename Memory::Value value) {
  Memory::store(tensor, tensor.offset_of(index), value);
}

struct Copy : PerElement {
  template <class Memory, class Team>
  PIPIT_SCALAR static bool run(const Step& step, const Item<Team>& item) {
    store_at<Memory>(step.output(), item.index, load_at<Memory>(step.inputs[0], item.index));
    return true;
  }
};

struct Elementwise : PerElement {
  template <class Memory, class Team>
  PIPIT_SCALAR static bool run(const Step& step, const Item<Team>& item) {
    finish_at<Memory>(step, load_at<Memory>(step.inputs[0], item.index), item.index);
    return true;
  }
};

struct Select : PerElement {
  template <class Memory, class Team>
  PIPIT_SCALAR static bool run(const Step& step, const Item<Team>& item) {
    const bool condition = load_at<Plain<uint8_t>>(step.inputs[0], item.index) != 0;
    const Tensor& chosen = step.inputs[condition ? 1 : 2];
    store_at<Memory>(step.output(), item.index, load_at<Memory>(chosen, item.index));
    return true;
  }
};

}  // namespace pipit::scalar
