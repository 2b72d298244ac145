#include "apps/compiler/graph/layout.h"

#include <algorithm>
#include <numeric>

#include "apps/compiler/graph/refusal.h"

namespace pipit::compiler {
namespace {

Axes reversed(const Axes& axes) { return {axes.rbegin(), axes.rend()}; }

/// One digit of an address in a dense buffer, and its worth after a move.
struct Digit {
  int64_t extent;
  int64_t from_stride;
  int64_t to_stride;
};

/// The fewest digits that describe the move, innermost first.
std::vector<Digit> digits_of(const Layout& from, const Layout& to) {
  std::vector<Digit> digits;
  for (const int axis : reversed(from.order())) {
    if (from.shape[axis] == 1) continue;
    if (!digits.empty() && to.strides[axis] == digits.back().to_stride * digits.back().extent) {
      digits.back().extent *= from.shape[axis];
    } else {
      digits.push_back({from.shape[axis], from.strides[axis], to.strides[axis]});
    }
  }
  return digits;
}

}  // namespace

int64_t element_count(const Shape& shape) {
  require(shape.size() <= max_rank, "a tensor's rank is {}, and the limit is {}", shape.size(),
          max_rank);
  int64_t room = 1;
  for (const int64_t extent : shape) {
    require(extent >= 0, "shape {} has a negative extent", shape);
    require(extent <= max_elements / room, "shape {} has too many elements: the limit is {}", shape,
            max_elements);
    room *= std::max<int64_t>(extent, 1);
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : room;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  for (size_t i = 0; i < shorter.size(); ++i) {
    int64_t& extent = result[result.size() - shorter.size() + i];
    if (extent == 1) extent = shorter[i];
    require(shorter[i] == extent || shorter[i] == 1, "shapes {} and {} do not broadcast", a, b);
  }
  return result;
}

Axes axis_range(int first, int end) {
  Axes axes(std::max(end - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Axes channels_last(int rank) {
  Axes order = axis_range(0, rank);
  if (rank > 2) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

Axes inverse(const Axes& permutation) {
  Axes result(permutation.size());
  for (int place = 0; place < std::ssize(permutation); ++place) result[permutation[place]] = place;
  return result;
}

Layout Layout::dense(const Shape& shape, const Axes& order) {
  element_count(shape);
  Layout layout{shape, std::vector<int64_t>(shape.size())};
  int64_t stride = 1;
  for (const int axis : reversed(order)) {
    layout.strides[axis] = stride;
    stride *= std::max<int64_t>(shape[axis], 1);
  }
  return layout;
}

Layout Layout::row_major(const Shape& shape) {
  return dense(shape, axis_range(0, static_cast<int>(shape.size())));
}

bool Layout::is_broadcast() const { return compact().shape != shape; }

Axes Layout::order() const {
  Axes result = axis_range(0, rank()), varying;
  std::ranges::copy_if(result, std::back_inserter(varying),
                       [&](int axis) { return varies_along(axis); });
  std::ranges::stable_sort(varying, std::greater{},
                           [&](int axis) { return std::abs(strides[axis]); });
  auto next = varying.begin();
  for (int& axis : result) {
    if (varies_along(axis)) axis = *next++;
  }
  return result;
}

bool Layout::is_dense() const { return walks_like(dense(shape, order())); }

bool Layout::walks_like(const Layout& other) const {
  if (shape != other.shape) return false;
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape[axis] > 1 && strides[axis] != other.strides[axis]) return false;
  }
  return true;
}

Layout Layout::transposed(const Axes& permutation) const {
  return {permuted(shape, permutation), permuted(strides, permutation), offset};
}

Layout Layout::sliced(int axis, int64_t start, int64_t count, int64_t step) const {
  Layout result = *this;
  result.offset += start * strides[axis];
  result.shape[axis] = count;
  if (count > 1) result.strides[axis] *= step;
  return result;
}

Layout Layout::broadcast(const Shape& target) const {
  Layout result{target, std::vector<int64_t>(target.size()), offset};
  const size_t added = target.size() - shape.size();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == target[added + axis]) result.strides[added + axis] = strides[axis];
  }
  return result;
}

Layout Layout::compact() const {
  Layout result = *this;
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape[axis] > 1 && strides[axis] == 0) result.shape[axis] = 1;
  }
  return result;
}

// Walks both shapes from the inside. Each new axis is cut from a run of evenly spaced elements,
// and a run grows by the next old axis only if that continues it.
std::optional<Layout> Layout::reshaped(const Shape& target) const {
  if (element_count(target) == 0) return row_major(target);
  Layout result{target, std::vector<int64_t>(target.size()), offset};
  int next_axis = rank() - 1;
  int64_t run = 1, stride = 1;
  for (int axis = result.rank() - 1; axis >= 0; --axis) {
    while (run % target[axis] != 0) {
      while (shape[next_axis] == 1) --next_axis;
      if (run == 1) stride = strides[next_axis];
      if (strides[next_axis] != stride * run) return std::nullopt;
      run *= shape[next_axis--];
    }
    result.strides[axis] = target[axis] == 1 ? 0 : stride;
    if (run > target[axis]) stride *= target[axis];
    run /= target[axis];
  }
  return result;
}

// An address is a number in mixed radix, and a move gives each digit a new worth. A view stays
// strided if walking it never carries from one digit into the next.
std::optional<Layout> Layout::moved(const Layout& from, const Layout& to) const {
  Layout result{shape, std::vector<int64_t>(shape.size()), to.offset};
  for (const Digit& digit : digits_of(from, to)) {
    const auto value_in = [&](int64_t address) {
      return address / digit.from_stride % digit.extent;
    };
    int64_t lowest = value_in(offset), highest = lowest;
    result.offset += lowest * digit.to_stride;
    for (int axis = 0; axis < rank(); ++axis) {
      if (shape[axis] == 1) continue;
      const int64_t step = value_in(strides[axis]);
      (step < 0 ? lowest : highest) += step * (shape[axis] - 1);
      result.strides[axis] += step * digit.to_stride;
    }
    if (lowest < 0 || highest >= digit.extent) return std::nullopt;
  }
  return result;
}

Tensor Layout::as_tensor(DataType type) const {
  Tensor tensor{
      .offset = static_cast<uint64_t>(offset) * element_bytes(type), .type = type, .rank = rank()};
  for (int axis = 0; axis < rank(); ++axis) {
    tensor.shape[axis] = static_cast<int32_t>(shape[axis]);
    tensor.strides[axis] = shape[axis] > 1 ? static_cast<int32_t>(strides[axis]) : 0;
  }
  return tensor;
}

}  // namespace pipit::compiler
