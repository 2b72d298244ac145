#pragma once

#include "apps/compiler/graph/graph.h"

namespace pipit::compiler {

/// A value for a node that is about to be emitted.
Value new_output(DataType type, const Shape& shape);

/// Checks `node` against its op's rule and returns its outputs. A node with constant operands, or
/// with nothing to compute, is folded here and never joins a graph.
Values emit(Node node);

/// Emits a step with one output.
Value emit(Op op, const Values& inputs, DataType type, const Shape& shape,
           const Attributes& attributes = {});

/// A copy of `node` with new outputs, to change and emit.
Node clone(const Node& node);

}  // namespace pipit::compiler
