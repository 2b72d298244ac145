#pragma once

#include <optional>
#include <span>
#include <vector>

#include "apps/compiler/graph/constant.h"

namespace pipit::compiler {

/// The step of which each of `weights` is a multiple from -128 to 127, if there is one. That finds
/// quantized weights again after any view, and after a scale has been folded into them.
std::optional<float> step_of(std::span<const float> weights);

struct IntegerWeights {
  /// As i8, in the layout of the real ones.
  Constant integers;
  /// One for each output.
  std::vector<float> scales;
};

/// Of dense weights, in which those of each output lie in one piece, if all have a step.
std::optional<IntegerWeights> integers_of(const Constant& reals, int64_t outputs);

/// Moves the weights of one output to multiples of a step.
void round_to_steps(std::span<float> weights);

}  // namespace pipit::compiler
