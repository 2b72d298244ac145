#pragma once

#include "apps/compiler/graph/graph.h"

namespace pipit::compiler {

/// NumPy's einsum, as transposes, sums and matrix products, from left to right.
Value einsum(std::string equation, const Values& operands);

}  // namespace pipit::compiler
