#include "apps/compiler/graph/views.h"

#include "apps/compiler/graph/emit.h"
#include "apps/compiler/graph/refusal.h"

namespace pipit::compiler {
namespace {

Node view_node(Kind kind, const Value& x, const Shape& shape) {
  return {{.inputs = {x}, .outputs = {new_output(x.type(), shape)}}, kind};
}

}  // namespace

Value reshape(const Value& x, const Shape& shape) {
  if (shape == x.shape()) return x;
  require(element_count(shape) == x.elements(), "cannot reshape {} to {}", x.shape(), shape);
  if (const Node* earlier = made_by(x, Kind::reshape)) return reshape(earlier->inputs[0], shape);
  return emit(view_node(Kind::reshape, x, shape))[0];
}

Value transpose(const Value& x, const Axes& permutation) {
  const Axes identity = axis_range(0, x.rank());
  if (permutation == identity) return x;
  require(std::ranges::is_permutation(permutation, identity),
          "{} is no permutation of the axes of {}", permutation, x.shape());
  if (const Node* earlier = made_by(x, Kind::transpose)) {
    return transpose(earlier->inputs[0], permuted(earlier->permutation, permutation));
  }
  Node node = view_node(Kind::transpose, x, permuted(x.shape(), permutation));
  node.permutation = permutation;
  return emit(node)[0];
}

Value slice(const Value& x, int axis, int64_t start, int64_t count, int64_t stride) {
  const int64_t extent = x.extent(axis);
  Node node = view_node(Kind::slice, x, with_extent(x.shape(), axis, count));
  if (count <= 1) stride = 1;
  if (start == 0 && count == extent && stride == 1) return x;
  const auto is_inside = [&](int64_t index) { return index >= 0 && index < extent; };
  require(count == 0 || (is_inside(start) && is_inside(start + (count - 1) * stride)),
          "{} elements from {} lie outside axis {} of {}", count, start, axis, x.shape());
  node.attributes.axis = axis;
  node.start = start;
  node.stride = stride;
  return emit(node)[0];
}

Value broadcast(const Value& x, const Shape& shape) {
  if (shape == x.shape()) return x;
  require(broadcast_shapes(x.shape(), shape) == shape, "cannot broadcast {} to {}", x.shape(),
          shape);
  if (const Node* earlier = made_by(x, Kind::broadcast))
    return broadcast(earlier->inputs[0], shape);
  if (element_count(shape) == x.elements()) return reshape(x, shape);
  return emit(view_node(Kind::broadcast, x, shape))[0];
}

Value concat(const Values& parts, int axis) {
  require(!parts.empty(), "there is nothing to concatenate");
  Node node{{.attributes = {.axis = axis}}, Kind::concat};
  std::ranges::copy_if(parts, std::back_inserter(node.inputs), [&](const Value& part) {
    // PyTorch lets an empty list stand beside tensors of any rank.
    return part.shape() != Shape{0} && part.extent(axis) > 0;
  });
  if (node.inputs.size() <= 1) return node.inputs.empty() ? parts[0] : node.inputs[0];
  const Value first = node.inputs[0];
  int64_t total = 0;
  for (const Value& part : node.inputs) {
    require(part.type() == first.type() &&
                with_extent(part.shape(), axis, 0) == with_extent(first.shape(), axis, 0),
            "cannot concatenate {} {} and {} {} along axis {}", fb::EnumNameDataType(first.type()),
            first.shape(), fb::EnumNameDataType(part.type()), part.shape(), axis);
    total += part.extent(axis);
  }
  node.outputs = {new_output(first.type(), with_extent(first.shape(), axis, total))};
  return emit(node)[0];
}

Values split(const Value& x, int axis, const Shape& sizes) {
  Values parts;
  int64_t start = 0;
  for (const int64_t size : sizes) {
    parts.push_back(slice(x, axis, start, size));
    start += size;
  }
  require(start == x.extent(axis), "sizes {} do not split axis {} of {}", sizes, axis, x.shape());
  return parts;
}

Value unsqueeze(const Value& x, int axis) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + axis, 1);
  return reshape(x, shape);
}

Value squeeze(const Value& x, int axis) {
  require(x.extent(axis) == 1, "cannot squeeze axis {} of {}", axis, x.shape());
  Shape shape = x.shape();
  shape.erase(shape.begin() + axis);
  return reshape(x, shape);
}

Value swap_axes(const Value& x, int a, int b) {
  require(std::min(a, b) >= 0 && std::max(a, b) < x.rank(), "shape {} has too few axes", x.shape());
  Axes permutation = axis_range(0, x.rank());
  std::swap(permutation[a], permutation[b]);
  return transpose(x, permutation);
}

Value flip(const Value& x, int axis) {
  return slice(x, axis, x.extent(axis) - 1, x.extent(axis), -1);
}

Value pick(const Value& x, int axis, int64_t index) {
  return squeeze(slice(x, axis, index, 1), axis);
}

Value along_axis(const Value& x, int axis, int rank) {
  return reshape(x, with_extent(Shape(rank, 1), axis, x.elements()));
}

Value pad(const Value& x, int axis, int64_t before, int64_t after, const Value& fill) {
  const auto filler = [&](int64_t count) {
    return broadcast(reshape(fill, {}), with_extent(x.shape(), axis, std::max<int64_t>(count, 0)));
  };
  const int64_t extent = x.extent(axis), total = before + extent + after;
  const int64_t first = std::max<int64_t>(-before, 0), end = extent + std::min<int64_t>(after, 0);
  require(total >= 0, "cannot crop {} elements from axis {} of {}", extent - total, axis,
          x.shape());
  if (first >= end) return filler(total);
  return concat({filler(before), slice(x, axis, first, end - first), filler(after)}, axis);
}

Shape with_extent(Shape shape, int axis, int64_t extent) {
  require(axis >= 0 && axis < std::ssize(shape), "shape {} has no axis {}", shape, axis);
  shape[axis] = extent;
  return shape;
}

int64_t extent_of(const Shape& shape, int first, int end) {
  return element_count({shape.begin() + first, shape.begin() + end});
}

}  // namespace pipit::compiler
