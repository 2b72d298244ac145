// The frame that every op in this folder is written in, once, for the CPU and the GPU.
//
// An op is a struct. `domain(step)` gives the extents of its independent items, and
// `run<Memory>(step, item)` computes one of them and returns false on an index out of range.
// Memory says how elements are loaded and stored. The item's team is the threads that share it:
// one on the CPU, a warp or block on the GPU.
#pragma once

#include <type_traits>

#include "schema/step.h"

// The CUDA build defines this to mark functions for the device.
#ifndef PIPIT_SCALAR
#define PIPIT_SCALAR inline
#endif

namespace pipit::scalar {

/// Elements stored as T and summed as Accumulator.
template <class T, class Accumulator = T>
struct Plain {
  using Value = T;
  using Sum = Accumulator;

  PIPIT_SCALAR static T load(const Tensor& tensor, int32_t offset) {
    return reinterpret_cast<const T*>(tensor.data)[offset];
  }
  PIPIT_SCALAR static void store(const Tensor& tensor, int32_t offset, T value) {
    reinterpret_cast<T*>(tensor.data)[offset] = value;
  }
};

/// A team of one.
struct Alone {
  PIPIT_SCALAR static int member() { return 0; }
  PIPIT_SCALAR static int size() { return 1; }
  /// Makes each member's stores visible to the others.
  PIPIT_SCALAR static void sync() {}
  /// Folds every member's value, and gives all of them the result.
  template <class T, class Fold>
  PIPIT_SCALAR static T combine(T value, Fold /*fold*/) {
    return value;
  }
};

template <class Team>
struct Item {
  Dims index;
  Team team;
  /// The step's scratch, which all items share out among themselves.
  std::byte* scratch;
};

/// The base of ops whose items are the elements of the output.
struct PerElement {
  static constexpr bool uses_team = false;
  static constexpr Dims domain(const Step& step) { return step.output().shape; }
  static constexpr size_t scratch_bytes(const Step& /*step*/) { return 0; }
};

/// The coordinates of element `position`, counted in row-major order.
PIPIT_SCALAR Dims unravel(int32_t position, const Dims& extents, int rank) {
  Dims index{};
  // A fixed trip count lets a GPU keep the coordinates in registers.
  for (int axis = max_rank - 1; axis > 0; --axis) {
    if (axis >= rank) continue;
    index[axis] = position % extents[axis];
    position /= extents[axis];
  }
  index[0] = position;
  return index;
}

}  // namespace pipit::scalar
