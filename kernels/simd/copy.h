// Strided copies, as boxes of three axes.
#pragma once

#include "kernels/simd/kernel_of.h"
#include "kernels/simd/planes.h"

namespace pipit::simd {

/// Whether a step along `axis` passes all the elements of the other axes, and no more.
inline bool is_outermost(const Tensor& tensor, int axis) {
  int64_t reach = 1;
  for (int other = 0; other < tensor.rank; ++other) {
    if (tensor.shape[other] > 1 && tensor.strides[other] <= 0) return false;
    if (other != axis) reach += int64_t{tensor.shape[other] - 1} * tensor.strides[other];
  }
  return reach == tensor.strides[axis] && reach * tensor.shape[axis] == tensor.elements();
}

template <class T, auto RoutinesFor>
class Copy : public Planned {
 public:
  Copy(const Step& step, const DeviceContext& context)
      : Planned(context),
        copy_(RoutinesFor(context).copy),
        from_(step.inputs[0]),
        to_(step.output()) {
    if (element_bytes(to_.type) != sizeof(T) || from_.type != to_.type) return;
    // The lines run along the outermost of the long axes.
    const int32_t longest = std::ranges::max(to_.shape);
    while (to_.shape[axis_] < std::min(longest, 64) / 4 + 1 && to_.shape[axis_] < longest) ++axis_;
    const int64_t lines = to_.shape[axis_], line = to_.elements() / lines;
    offer_bands(Fit::preferred, {.input_line = is_outermost(from_, axis_) ? line : 0,
                                 .line = is_outermost(to_, axis_) ? line : 0,
                                 .input_height = lines,
                                 .height = lines,
                                 .lines_at_once = line < 16 ? 16 : 1,
                                 .work = 2 * int64_t{sizeof(T)} * to_.elements()});
    // Where the source's adjacent axis is another, a box's matrices have both. Else they have the
    // longest of the inner axes for rows.
    const int last = to_.rank - 1;
    int rows = last - 1;
    if (last > 1 && to_.shape[last - 2] > to_.shape[rows]) rows = last - 2;
    for (int axis = 0; axis < last && from_.strides[last] > 1; ++axis) {
      if (from_.strides[axis] == 1) rows = axis;
    }
    box_axes_ = {rows == last - 1 ? last - 2 : last - 1, rows, last};
  }

  void run_band(const Band& band) const {
    Dims shape = to_.shape, index{};
    shape[axis_] = static_cast<int32_t>(band.lines.size());
    Box box{{1, 1, 1}};
    for (int slot = 0; slot < 3; ++slot) {
      const int axis = box_axes_[slot];
      if (axis < 0) continue;
      box.shape[slot] = std::exchange(shape[axis], 1);
      box.from_strides[slot] = from_.strides[axis];
      box.to_strides[slot] = to_.strides[axis];
    }
    const auto address = [&](const Tensor& tensor, const Strip& strip) {
      const auto plane = plane_of<T>(tensor, index, strip);
      return plane.data + (plane.offset + band.lines.first * tensor.strides[axis_]);
    };
    for (int64_t left = product(shape, to_.rank); left > 0; --left) {
      copy_(address(from_, band.input), address(to_, band.output), box);
      for (int axis = to_.rank - 1; axis >= 0 && ++index[axis] == shape[axis]; --axis)
        index[axis] = 0;
    }
  }

 private:
  void (*copy_)(const T* from, T* to, const Box& box);
  Tensor from_, to_;
  int axis_ = 0;
  /// Negative where the tensors have too few.
  std::array<int, 3> box_axes_{};
};

}  // namespace pipit::simd
