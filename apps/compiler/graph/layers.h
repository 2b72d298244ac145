// Builds values that combine elements along axes, or pick them by index.
#pragma once

#include "apps/compiler/graph/graph.h"

namespace pipit::compiler {

uint32_t axis_set(const Axes& axes);

/// Emits an op that has kernels for f32 only. Its output has `shape`.
Value real_layer(Op op, const Values& inputs, const Shape& shape, const Attributes& attributes);

/// As NumPy's.
Value matmul(const Value& a, const Value& b);
/// Keeps the reduced axes, with extent 1.
Value reduce(const Value& x, const Axes& axes, Reduction reduction);
/// `op` is normalize or rms_normalize.
Value normalize(Op op, const Value& x, const Axes& axes, float epsilon);
Value cumulative_sum(const Value& x, int axis);
/// The values, then their indices.
Values top_k(const Value& x, int axis, int64_t k, Reduction best);

/// output[i] = data[i with its coordinate on axes[n] replaced by coordinates[n][i]]. Along the
/// other axes, all operands broadcast.
Value gather(const Value& data, const Axes& axes, const Values& coordinates);
/// The reverse of gather. Coordinates broadcast to the shape of `updates`.
Value scatter(const Value& data, const Axes& axes, const Values& coordinates, const Value& updates,
              Reduction reduction);
/// The elements at `positions` along `axis`: views where they form a few even runs, else a gather.
Value take(const Value& x, int axis, const std::vector<int64_t>& positions);
/// Reverses the first lengths[b] steps of each sequence b, and leaves the rest.
Value reverse_sequences(const Value& x, const Value& lengths, int time_axis, int batch_axis);

}  // namespace pipit::compiler
