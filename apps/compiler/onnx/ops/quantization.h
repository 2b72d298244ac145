// Between integers and the real values that they stand for.
//
// The graph computes on the reals. Integers of 8 bits with one scale remember their reading, so
// that a round trip through them is one rounding to a grid, which the CPU's program stores as
// bytes.
#pragma once

#include "apps/compiler/graph/graph.h"

namespace pipit::compiler {

/// Both broadcast over the data.
struct Scaling {
  Value scale, zero_point;
};

/// The result has the zero point's type.
Value quantize(const Value& x, const Scaling& scaling);
/// A null zero point is 0.
Value dequantize(const Value& integers, const Scaling& scaling);

/// Makes u8 integers, and their scaling, that span the range of `x` as it is in each run.
std::pair<Value, Scaling> quantize_dynamically(const Value& x);

}  // namespace pipit::compiler
