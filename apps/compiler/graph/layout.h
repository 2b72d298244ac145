#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "schema/tensor.h"

namespace pipit::compiler {

using Shape = std::vector<int64_t>;
using Axes = std::vector<int>;

/// Refuses a shape past the runtime's limits.
int64_t element_count(const Shape& shape);

/// The shape that both broadcast to, by NumPy's rule.
Shape broadcast_shapes(const Shape& a, const Shape& b);

/// `first`, `first` + 1, ... up to `end`. As an order of axes, from 0, it is row-major.
Axes axis_range(int first, int end);
Axes channels_last(int rank);
Axes inverse(const Axes& permutation);

template <class T>
std::vector<T> permuted(const std::vector<T>& items, const Axes& permutation) {
  std::vector<T> result;
  result.reserve(permutation.size());
  for (const int axis : permutation) result.push_back(items[axis]);
  return result;
}

/// Where the elements of a tensor lie in a buffer, counted in elements.
struct Layout {
  Shape shape;
  std::vector<int64_t> strides;
  int64_t offset = 0;

  /// Without gaps. `order` lists the axes from the outermost to the innermost.
  static Layout dense(const Shape& shape, const Axes& order);
  static Layout row_major(const Shape& shape);

  int rank() const { return static_cast<int>(shape.size()); }
  bool varies_along(int axis) const { return shape[axis] > 1 && strides[axis] != 0; }
  bool is_broadcast() const;
  /// Its axes from the outermost to the innermost. Those it does not vary along keep their place.
  Axes order() const;
  /// Whether it covers a run of memory once, in any order of axes.
  bool is_dense() const;
  /// Whether both visit the same elements in the same order, wherever they start.
  bool walks_like(const Layout& other) const;

  Layout transposed(const Axes& permutation) const;
  Layout sliced(int axis, int64_t start, int64_t count, int64_t step) const;
  Layout broadcast(const Shape& target) const;
  /// With extent 1 along the axes that it is broadcast on.
  Layout compact() const;
  /// Empty when no strides give the elements in row-major order of `target`.
  std::optional<Layout> reshaped(const Shape& target) const;

  /// Where this view lies after the buffer that dense `from` covers has moved to `to`. Empty when
  /// no strides express that.
  std::optional<Layout> moved(const Layout& from, const Layout& to) const;

  Tensor as_tensor(DataType type) const;

  auto operator<=>(const Layout&) const = default;
};

}  // namespace pipit::compiler
