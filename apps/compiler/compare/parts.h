#pragma once

#include "apps/compiler/graph/graph.h"

namespace pipit::compiler {

/// An output, split into parts that may each have a scale of their own. A detector's coordinates
/// reach hundreds, and would hide any error in its scores if the two were measured together.
struct Parts {
  /// The part of each element, in row-major order.
  std::vector<uint32_t> of_element;
  /// For each part, whether it holds probabilities.
  std::vector<bool> is_probability;
};

/// For each output of a graph that is not fused yet. Elements are in different parts if a concat
/// has taken them from different tensors, or if only one of them is a probability.
std::vector<Parts> parts_of(const Graph& graph);

}  // namespace pipit::compiler
