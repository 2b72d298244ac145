#pragma once

#include <map>

#include "apps/compiler/graph/graph.h"

namespace pipit::compiler {

/// Builds `scores`, a value of `from` for one picture, again in `to` for a batch, with each stage
/// as a node of its own. Constants in the buffer of a key of `parameters` read its value instead.
Value batched(const Graph& from, const Value& scores, Graph& to, int64_t batch,
              const std::map<const std::byte*, Value>& parameters);

}  // namespace pipit::compiler
