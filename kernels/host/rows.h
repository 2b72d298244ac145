// The loop that runs the ops of kernels/scalar on a CPU context, for any CPU kernel library.
#pragma once

#include <span>

#include "kernels/scalar/convert.h"
#include "kernels/scalar/indexing.h"
#include "kernels/scalar/quantized.h"
#include "runtime/context.h"

namespace pipit::host {

/// Reals are summed as doubles: the plain kernels are what the others are measured against.
template <class T>
using Memory = std::conditional_t<
    std::is_same_v<T, scalar::Quantized>, T,
    scalar::Plain<T, std::conditional_t<std::is_floating_point_v<T>, double, T>>>;

using Item = scalar::Item<scalar::Alone>;

/// Computes `count` items along the last axis, from `item` on. False on an index out of range.
using RowFunction = bool (*)(const Step& step, Item item, int32_t count);

/// Shares the items of `domain` among the context's threads.
bool run_rows(const Step& step, const Dims& domain, RowFunction row, std::byte* scratch,
              DeviceContext& context);

template <class Operation, class T>
bool run_row(const Step& step, Item item, int32_t count) {
  int32_t& position = item.index[std::max<int>(step.output().rank - 1, 0)];
  for (; count > 0; --count, ++position) {
    if (!Operation::template run<Memory<T>>(step, item)) return false;
  }
  return true;
}

/// A tensor's elements along the last axis, from an item on.
template <class T>
struct Row {
  Row(const Tensor& tensor, const Item& item)
      : data(reinterpret_cast<T*>(tensor.data) + tensor.offset_of(item.index)),
        stride(tensor.strides[std::max<int>(tensor.rank - 1, 0)]) {}
  T& operator[](ptrdiff_t index) const { return data[index * stride]; }

  T* data;
  ptrdiff_t stride;
};

// The row functions below spare simple ops from working out each element's place anew.

template <class T>
void copy_elements(Row<const T> from, Row<T> to, int32_t count) {
  if (from.stride == 1 && to.stride == 1) {
    std::copy_n(from.data, count, to.data);
  } else if (from.stride == 0 && to.stride == 1) {
    std::fill_n(to.data, count, from[0]);
  } else {
    for (int32_t i = 0; i < count; ++i) to[i] = from[i];
  }
}

template <class T>
bool copy_row(const Step& step, Item item, int32_t count) {
  copy_elements<T>({step.inputs[0], item}, {step.output(), item}, count);
  return true;
}

template <class T>
bool select_row(const Step& step, Item item, int32_t count) {
  const Row<const uint8_t> condition(step.inputs[0], item);
  const Row<const T> if_true(step.inputs[1], item), if_false(step.inputs[2], item);
  const Row<T> to(step.output(), item);
  for (int32_t i = 0; i < count; ++i) to[i] = (condition[i] != 0 ? if_true : if_false)[i];
  return true;
}

template <class From>
bool cast_row(const Step& step, Item item, int32_t count) {
  const Row<const From> from(step.inputs[0], item);
  scalar::visit_type(step.output().type, [&]<class To>(To /*zero*/) {
    const Row<To> to(step.output(), item);
    for (int32_t i = 0; i < count; ++i) to[i] = scalar::convert<To>(from[i]);
  });
  return true;
}

/// Whole rows of a table, as of embeddings, are copied.
template <class T>
bool gather_row(const Step& step, Item item, int32_t count) {
  const int last = step.output().rank - 1;
  const bool has_one_position =
      last > 0 && !step.has_axis(last) &&
      std::ranges::none_of(std::span(step.inputs).subspan(1),
                           [&](const Tensor& positions) { return positions.varies_along(last); });
  if (!has_one_position) return run_row<scalar::Gather, T>(step, item, count);
  int32_t offset = 0;
  if (!scalar::redirect(step, 1, step.inputs[0], item.index, offset)) return false;
  Row<const T> from(step.inputs[0], {});
  from.data += offset;
  copy_elements<T>(from, {step.output(), item}, count);
  return true;
}

}  // namespace pipit::host
