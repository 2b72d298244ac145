#pragma once

#include <optional>
#include <span>
#include <vector>

namespace pipit::compiler {

/// The step of which each of `weights` is a multiple from -128 to 127, if there is one. That finds
/// quantized weights again after any view, and after a scale has been folded into them.
std::optional<float> step_of(std::span<const float> weights);

/// Moves the weights of one output to multiples of a step.
void round_to_steps(std::span<float> weights);

}  // namespace pipit::compiler
