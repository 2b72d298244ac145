#pragma once

#include "apps/compiler/graph/graph.h"

namespace pipit::compiler {

/// The gradients of `parameters`, given that of `result`. The graph's epilogues are not fused yet.
/// It refuses, by name, a node on the way that has no gradient.
Values gradients_of(Graph& graph, const Values& parameters, const Value& result,
                    const Value& result_gradient);

}  // namespace pipit::compiler
