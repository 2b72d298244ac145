// Quantizes the chosen layers of an optimised float graph.
#pragma once

#include <map>

#include "apps/compiler/plan/schedule.h"

namespace pipit::compiler {

/// A node that has kernels for a quantized input. The name finds it again in another set of shapes.
struct Layer {
  std::string name;
  const Node* node;

  const Value& input() const { return node->inputs[0]; }
  /// The axis of the input along which the weights change.
  int channel_axis() const { return node->is(Op::matmul) ? input().rank() - 1 : 1; }
};

std::vector<Layer> layers_of(const Graph& graph);

/// What calibration has learnt about a layer's input.
struct InputFacts {
  Grid grid;
  std::vector<float> channel_means;
};

/// The layers to quantize, by name.
using Recipe = std::map<std::string, InputFacts>;

/// The CPU's schedule, before its groups and arena.
Schedule quantized_by(const Recipe& recipe, const Graph& graph);

}  // namespace pipit::compiler
