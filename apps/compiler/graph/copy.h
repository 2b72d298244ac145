#pragma once

#include "apps/compiler/graph/graph.h"

namespace pipit::compiler {

/// May change the operands of `copy`, which is about to be emitted in place of `original`.
using Edit = std::function<void(const Node& original, Node& copy)>;

/// Builds `from` again in the empty graph `to`. The values `extra` become further outputs.
void copy_graph(const Graph& from, Graph& to, const Edit& edit = {}, const Values& extra = {});

}  // namespace pipit::compiler
