#include "apps/compiler/graph/layers.h"

#include "apps/compiler/graph/arithmetic.h"
#include "apps/compiler/graph/emit.h"
#include "apps/compiler/graph/refusal.h"
#include "apps/compiler/graph/views.h"

namespace pipit::compiler {
namespace {

void append_coordinates(Values& inputs, const Values& coordinates, const Shape& shape) {
  for (const Value& coordinate : coordinates) {
    require(!is_floating(coordinate.type()), "indices are integers");
    inputs.push_back(broadcast(cast(coordinate, DataType::i64), shape));
  }
}

// So that a bad constant index is the compiler's error, not every run's.
void check_known_coordinates(const Value& data, const Axes& axes, const Values& coordinates) {
  for (size_t n = 0; n < axes.size(); ++n) {
    const Constant* known = coordinates[n].constant();
    if (known == nullptr) continue;
    const int64_t extent = data.extent(axes[n]);
    for (const int64_t index : known->viewed(known->layout.compact()).values<int64_t>()) {
      require(index >= -extent && index < extent, "index {} is outside axis {} of {}", index,
              axes[n], data.shape());
    }
  }
}

}  // namespace

uint32_t axis_set(const Axes& axes) {
  uint32_t set = 0;
  for (const int axis : axes) set |= 1U << axis;
  return set;
}

Value real_layer(Op op, const Values& inputs, const Shape& shape, const Attributes& attributes) {
  require(inputs[0].type() == DataType::f32, "{} is not supported on {}", fb::EnumNameOp(op),
          fb::EnumNameDataType(inputs[0].type()));
  return emit(op, inputs, DataType::f32, shape, attributes);
}

Value matmul(const Value& a, const Value& b) {
  require(a.rank() > 0 && b.rank() > 0, "a matrix product takes no scalars");
  if (b.rank() == 1) {
    const Value column = matmul(a, unsqueeze(b, 1));
    return squeeze(column, column.rank() - 1);
  }
  if (a.rank() == 1) {
    const Value row = matmul(unsqueeze(a, 0), b);
    return squeeze(row, row.rank() - 2);
  }
  const Shape batch = broadcast_shapes({a.shape().begin(), a.shape().end() - 2},
                                       {b.shape().begin(), b.shape().end() - 2});
  const auto matrices = [&](int64_t rows, int64_t columns) {
    Shape shape = batch;
    shape.insert(shape.end(), {rows, columns});
    return shape;
  };
  const Value left = broadcast(widened(a), matrices(a.extent(-2), a.extent(-1)));
  const Value right = broadcast(widened(b), matrices(b.extent(-2), b.extent(-1)));
  return cast(emit(Op::matmul, {left, right}, left.type(), matrices(a.extent(-2), b.extent(-1))),
              a.type());
}

Value reduce(const Value& x, const Axes& axes, Reduction reduction) {
  Shape shape = x.shape();
  for (const int axis : axes) shape[axis] = 1;
  if (shape == x.shape()) return x;
  if (x.type() == DataType::boolean && x.elements() == 0) {
    return broadcast(scalar_of(reduction == Reduction::minimum ? 1 : 0, x.type()), shape);
  }
  const Value wide = widened(x);
  return cast(emit(Op::reduce, {wide}, wide.type(), shape,
                   {.axes = axis_set(axes), .reduction = reduction}),
              x.type());
}

Value normalize(Op op, const Value& x, const Axes& axes, float epsilon) {
  return real_layer(op, {x}, x.shape(), {.axes = axis_set(axes), .epsilon = epsilon});
}

Value cumulative_sum(const Value& x, int axis) {
  const Value wide = widened(x);
  return cast(emit(Op::cumulative_sum, {wide}, wide.type(), x.shape(), {.axis = axis}), x.type());
}

Values top_k(const Value& x, int axis, int64_t k, Reduction best) {
  const Value wide = widened(x);
  const Shape shape = with_extent(x.shape(), axis, k);
  const Values found = emit({{Op::top_k,
                              {.axis = axis, .reduction = best},
                              {wide},
                              {new_output(wide.type(), shape), new_output(DataType::i64, shape)}}});
  return {cast(found[0], x.type()), found[1]};
}

Value gather(const Value& data, const Axes& axes, const Values& coordinates) {
  check_known_coordinates(data, axes, coordinates);
  Shape shape = data.shape();
  for (const int axis : axes) shape[axis] = 1;
  for (const Value& coordinate : coordinates) shape = broadcast_shapes(shape, coordinate.shape());
  Shape data_shape = shape;
  for (const int axis : axes) data_shape[axis] = data.extent(axis);
  Values inputs{broadcast(data, data_shape)};
  append_coordinates(inputs, coordinates, shape);
  return emit(Op::gather, inputs, data.type(), shape, {.axes = axis_set(axes)});
}

Value scatter(const Value& data, const Axes& axes, const Values& coordinates, const Value& updates,
              Reduction reduction) {
  if (updates.elements() == 0) return data;
  check_known_coordinates(data, axes, coordinates);
  // On booleans, a sum means "or".
  if (data.type() == DataType::boolean && reduction == Reduction::sum)
    reduction = Reduction::maximum;
  Values inputs{widened(data), widened(updates)};
  append_coordinates(inputs, coordinates, updates.shape());
  return cast(emit(Op::scatter, inputs, inputs[0].type(), data.shape(),
                   {.axes = axis_set(axes), .reduction = reduction}),
              data.type());
}

Value take(const Value& x, int axis, const std::vector<int64_t>& positions) {
  constexpr size_t most_views = 4;
  if (positions.empty()) return slice(x, axis, 0, 0);
  Values runs;
  for (size_t first = 0, end = 0; first < positions.size(); first = end) {
    if (runs.size() == most_views)
      return gather(x, {axis}, {along_axis(integers(positions), axis, x.rank())});
    end = first + 1;
    const int64_t stride = end < positions.size() ? positions[end] - positions[first] : 1;
    while (end < positions.size() && positions[end] - positions[end - 1] == stride) ++end;
    runs.push_back(slice(x, axis, positions[first], static_cast<int64_t>(end - first), stride));
  }
  return concat(runs, axis);
}

Value reverse_sequences(const Value& x, const Value& lengths, int time_axis, int batch_axis) {
  require(lengths.shape() == Shape{x.extent(batch_axis)}, "there is one length for each sequence");
  const Value time = along_axis(iota(x.extent(time_axis)), time_axis, x.rank());
  const Value length = along_axis(cast(lengths, DataType::i64), batch_axis, x.rank());
  return gather(x, {time_axis},
                {select(compare(Function::less, time, length), length - time - 1.0, time)});
}

}  // namespace pipit::compiler
