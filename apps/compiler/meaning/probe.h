// Finds out which values a graph's outputs can take, whatever its input.
#pragma once

#include <cmath>

#include "apps/compiler/graph/graph.h"
#include "vision/outputs.h"

namespace pipit::compiler {

/// The values that one or more elements were seen to take. A NaN is not counted.
struct Range {
  float low = INFINITY, high = -INFINITY;
  bool is_whole = true;

  void add(float value);
  void add(const Range& other);
  bool is_empty() const { return low > high; }
  bool is_probability() const {
    return vision::is_probability(low) && vision::is_probability(high);
  }
};

struct ProbedOutput {
  /// For each element, in row-major order and dequantized.
  std::vector<Range> ranges;
  /// The elements when each of the last layers gives 0. A detector's boxes are then its anchors.
  std::vector<float> at_rest;
};

/// Only the ops after a graph's last layers bound its outputs: a sigmoid does, and a convolution
/// does not. So this runs those ops alone, several times, on stand-ins for the layers' results:
/// zero, huge numbers of each sign, and noise. An element that stays from 0 to 1 throughout is a
/// probability, however the exporter has spelt that out. The graph must not be fused yet.
std::vector<ProbedOutput> probe(const Graph& graph);

}  // namespace pipit::compiler
