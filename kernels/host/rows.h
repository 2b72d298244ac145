// The loop that runs the ops of kernels/scalar on a CPU context, for any CPU kernel library.
#pragma once

#include "kernels/scalar/operation.h"
#include "runtime/context.h"

namespace pipit::host {

/// Reals are summed as doubles: the plain kernels are what the others are measured against.
template <class T>
using Memory = scalar::Plain<T, std::conditional_t<std::is_floating_point_v<T>, double, T>>;

using Item = scalar::Item<scalar::Alone>;

/// Computes `count` items along the last axis, from `item` on. False on an index out of range.
using RowFunction = bool (*)(const Step& step, Item item, int32_t count);

/// Shares the items of `domain` among the context's threads.
bool run_rows(const Step& step, const Dims& domain, RowFunction row, std::byte* scratch,
              DeviceContext& context);

template <class Operation, class T>
bool run_row(const Step& step, Item item, int32_t count) {
  int32_t& position = item.index[std::max(step.output().rank - 1, 0)];
  for (; count > 0; --count, ++position) {
    if (!Operation::template run<Memory<T>>(step, item)) return false;
  }
  return true;
}

/// The row function of a simplified copy.
template <class T>
bool copy_row(const Step& step, Item item, int32_t count) {
  const Tensor &from = step.inputs[0], &to = step.output();
  const T* const source = reinterpret_cast<const T*>(from.data) + from.offset_of(item.index);
  T* const target = reinterpret_cast<T*>(to.data) + to.offset_of(item.index);
  const ptrdiff_t source_stride = from.strides[to.rank - 1],
                  target_stride = to.strides[to.rank - 1];
  if (source_stride == 1 && target_stride == 1) {
    std::copy_n(source, count, target);
  } else if (source_stride == 0 && target_stride == 1) {
    std::fill_n(target, count, *source);
  } else {
    for (ptrdiff_t i = 0; i < count; ++i) target[i * target_stride] = source[i * source_stride];
  }
  return true;
}

}  // namespace pipit::host
