#include "apps/compiler/onnx/ops/table.h"

namespace pipit::compiler {
namespace {

/// `shape` with the axes from `first` up to `end` replaced by `middle`.
Shape spliced(Shape shape, int first, int end, const Shape& middle) {
  shape.insert(shape.erase(shape.begin() + first, shape.begin() + end), middle.begin(),
               middle.end());
  return shape;
}

Value import_gather(OnnxNode& node) {
  const Value data = node.input(0), indices = node.input(1);
  const int axis = node.axis(data.rank(), 0);
  const Shape shape = spliced(data.shape(), axis, axis + 1, indices.shape());
  require(!is_floating(indices.type()), "indices are integers");
  if (indices.constant() != nullptr) {
    Shape positions = node.constant(1).values<int64_t>();
    for (int64_t& position : positions) {
      const int64_t extent = data.extent(axis);
      require(position >= -extent && position < extent, "index {} is outside axis {} of {}",
              position, axis, data.shape());
      if (position < 0) position += extent;
    }
    return reshape(take(data, axis, positions), shape);
  }
  return reshape(gather(data, {axis}, {along_axis(indices, axis, data.rank())}), shape);
}

Value import_gather_elements(OnnxNode& node) {
  Value data = node.input(0);
  const Value indices = node.input(1);
  const int axis = node.axis(data.rank(), 0);
  require(indices.rank() == data.rank(), "data and indices differ in rank");
  for (int other = 0; other < data.rank(); ++other) {
    if (other != axis) data = slice(data, other, 0, indices.extent(other));
  }
  return gather(data, {axis}, {indices});
}

/// Tuples of indices, as coordinates for data seen as [batch, tuple, indexed axes..., rest].
struct Tuples {
  Axes axes;
  Values coordinates;
  /// Of the data, with 1 for the tuple axis.
  Shape data_shape;
  /// Of the elements that the tuples select: as they are counted here, and as ONNX has them.
  Shape selection_shape;
  Shape onnx_shape;

  Tuples(const Value& data, const Value& indices, int batch_rank) {
    require(batch_rank >= 0 && batch_rank < indices.rank() &&
                indices.extent(-1) <= data.rank() - batch_rank,
            "indices {} do not fit data {}", indices.shape(), data.shape());
    const int depth = static_cast<int>(indices.extent(-1)), rest = batch_rank + depth;
    const int64_t batch = extent_of(data.shape(), 0, batch_rank);
    const int64_t count = extent_of(indices.shape(), batch_rank, indices.rank() - 1);
    data_shape =
        spliced(data.shape(), rest, data.rank(), {extent_of(data.shape(), rest, data.rank())});
    data_shape = spliced(data_shape, 0, batch_rank, {batch, 1});
    axes = axis_range(2, 2 + depth);
    selection_shape = spliced(data_shape, 1, 2 + depth, with_extent(Shape(1 + depth, 1), 0, count));
    onnx_shape =
        spliced(data.shape(), 0, rest, {indices.shape().begin(), indices.shape().end() - 1});
    for (int n = 0; n < depth; ++n) {
      coordinates.push_back(reshape(slice(indices, indices.rank() - 1, n, 1),
                                    with_extent(selection_shape, 2 + depth, 1)));
    }
  }
};

Value import_gather_nd(OnnxNode& node) {
  const Value data = node.input(0);
  const Tuples tuples(
      data, node.input(1),
      static_cast<int>(std::clamp<int64_t>(node.integer("batch_dims", 0), -1, max_rank)));
  return reshape(gather(reshape(data, tuples.data_shape), tuples.axes, tuples.coordinates),
                 tuples.onnx_shape);
}

Reduction scatter_reduction(OnnxNode& node) {
  using enum Reduction;
  return node.choice<Reduction>(
      "reduction",
      {{"none", replace}, {"add", sum}, {"mul", product}, {"max", maximum}, {"min", minimum}});
}

Value import_scatter_nd(OnnxNode& node) {
  const Value data = node.input(0), updates = node.input(2);
  Tuples tuples(data, node.input(1), 0);
  require(updates.shape() == tuples.onnx_shape, "updates are {}, not {}", updates.shape(),
          tuples.onnx_shape);
  // Every tuple lands on the one place that the data has along the tuple axis.
  tuples.axes.insert(tuples.axes.begin(), 1);
  tuples.coordinates.insert(tuples.coordinates.begin(), scalar_of(0, DataType::i64));
  return reshape(scatter(reshape(data, tuples.data_shape), tuples.axes, tuples.coordinates,
                         reshape(updates, tuples.selection_shape), scatter_reduction(node)),
                 data.shape());
}

Value import_scatter_elements(OnnxNode& node) {
  const Value data = node.input(0);
  return scatter(data, {node.axis(data.rank(), 0)}, {node.input(1)}, node.input(2),
                 scatter_reduction(node));
}

Value import_one_hot(OnnxNode& node) {
  Value indices = cast(node.input(0), DataType::i64);
  const Value values = node.input(2);
  const int64_t depth = node.constant_integer(1);
  const int rank = indices.rank() + 1, axis = node.axis(rank, -1);
  if (node.opset() >= 11) {
    const Value is_negative = compare(Function::less, indices, scalar_of(0, DataType::i64));
    indices = select(is_negative, indices + static_cast<double>(depth), indices);
  }
  node.declare_type(node.entry(2).declared_type);
  return select(
      compare(Function::equal, unsqueeze(indices, axis), along_axis(iota(depth), axis, rank)),
      pick(values, 0, 1), pick(values, 0, 0));
}

Value import_reverse_sequence(OnnxNode& node) {
  const Value x = node.input(0);
  return reverse_sequences(x, node.input(1), node.axis(x.rank(), 0, "time_axis"),
                           node.axis(x.rank(), 1, "batch_axis"));
}

}  // namespace

void add_indexing_ops(OpTable& table) {
  table.add("Gather", import_gather);
  table.add("GatherElements", import_gather_elements);
  table.add("GatherND", import_gather_nd);
  table.add("ScatterND", import_scatter_nd);
  table.add("ScatterElements", import_scatter_elements);
  table.add("Scatter", import_scatter_elements);
  table.add("OneHot", import_one_hot);
  table.add("ReverseSequence", import_reverse_sequence);
}

}  // namespace pipit::compiler
