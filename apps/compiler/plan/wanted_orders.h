#pragma once

#include <unordered_map>

#include "apps/compiler/graph/graph.h"

namespace pipit::compiler {

using WantedOrders = std::unordered_map<const ValueInfo*, Axes>;

/// The order of axes in which something downstream wants each value, where anything does. A copy
/// that has to be made anyway uses it, which saves a second copy later.
WantedOrders wanted_orders(const Graph& graph);

}  // namespace pipit::compiler
