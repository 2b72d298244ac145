// Builds values that rearrange elements. Axes are in range here; one that changes nothing returns
// its input.
#pragma once

#include "apps/compiler/graph/graph.h"

namespace pipit::compiler {

Value reshape(const Value& x, const Shape& shape);
Value transpose(const Value& x, const Axes& permutation);
Value slice(const Value& x, int axis, int64_t start, int64_t count, int64_t stride = 1);
Value broadcast(const Value& x, const Shape& shape);
Value concat(const Values& parts, int axis);
Values split(const Value& x, int axis, const Shape& sizes);

Value unsqueeze(const Value& x, int axis);
Value squeeze(const Value& x, int axis);
Value swap_axes(const Value& x, int a, int b);
Value flip(const Value& x, int axis);
/// The elements at `index` along `axis`, without that axis.
Value pick(const Value& x, int axis, int64_t index);
/// The elements of `x`, laid along `axis` of a tensor of `rank` axes.
Value along_axis(const Value& x, int axis, int rank);
/// `x` with `before` and `after` copies of scalar `fill` along `axis`. A negative count crops.
Value pad(const Value& x, int axis, int64_t before, int64_t after, const Value& fill);

/// `shape` with another extent along `axis`.
Shape with_extent(Shape shape, int axis, int64_t extent);
/// The number of elements along the axes from `first` up to `end`.
int64_t extent_of(const Shape& shape, int first, int end);

}  // namespace pipit::compiler
