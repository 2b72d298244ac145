#pragma once

#include "apps/compiler/compare/comparison.h"
#include "apps/compiler/options.h"
#include "apps/compiler/quantize/recipe.h"

namespace pipit::compiler {

/// Finds each layer's grid, and leaves out the layers that do the most harm for the time that they
/// save, until the outputs are close enough. It adds what it reached to `notes`.
Recipe calibrate(const Graph& graph, const Comparison& comparison,
                 const CalibrationOptions& options, std::vector<std::string>& notes);

}  // namespace pipit::compiler
