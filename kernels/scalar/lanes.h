// Ops whose items are lanes: all the elements along some axes, at one place on the others.
#pragma once

#include "kernels/scalar/pointwise.h"

namespace pipit::scalar {

constexpr uint32_t lane_axes(const Step& step) {
  const bool has_set =
      step.op == Op::reduce || step.op == Op::normalize || step.op == Op::rms_normalize;
  return has_set ? step.axes : 1U << step.axis;
}

struct PerLane {
  static constexpr bool uses_team = true;
  static constexpr size_t scratch_bytes(const Step& /*step*/) { return 0; }
  static constexpr Dims domain(const Step& step) {
    Dims extents = step.output().shape;
    for (int axis = 0; axis < step.output().rank; ++axis) {
      if (((lane_axes(step) >> axis) & 1U) != 0) extents[axis] = 1;
    }
    return extents;
  }
};

/// One item's lane through input 0, and through any tensor shaped like it.
template <class Memory, class Team>
class Lane {
 public:
  PIPIT_SCALAR Lane(const Step& step, const Item<Team>& item)
      : input_(step.inputs[0]),
        item_(item),
        axes_(lane_axes(step)),
        start_(input_.offset_of(item.index)) {
    for (int axis = 0; axis < input_.rank; ++axis) {
      if (((axes_ >> axis) & 1U) == 0) continue;
      size_ *= input_.shape[axis];
      if (axes_ == 1U << axis) only_axis_ = axis;
    }
  }

  PIPIT_SCALAR int32_t size() const { return size_; }

  PIPIT_SCALAR typename Memory::Value operator[](int32_t position) const {
    return Memory::load(input_, start_ + along(input_, position));
  }

  PIPIT_SCALAR int32_t offset_in(const Tensor& tensor, int32_t position) const {
    return tensor.offset_of(item_.index) + along(tensor, position);
  }

  /// Calls `visit` with this member's share of the positions.
  template <class Visit>
  PIPIT_SCALAR void for_each(Visit visit) const {
    const auto end = static_cast<uint32_t>(size_);
    for (uint32_t position = item_.team.member(); position < end; position += item_.team.size()) {
      visit(static_cast<int32_t>(position));
    }
  }

  /// Folds `term(element)` over the whole lane.
  template <class Term>
  PIPIT_SCALAR typename Memory::Sum reduce(Reduction reduction, Term term) const {
    using Sum = typename Memory::Sum;
    Sum result = identity_of<Sum>(reduction);
    for_each(
        [&](int32_t position) { result = fold<Sum>(reduction, result, term((*this)[position])); });
    return item_.team.combine(result, [&](Sum a, Sum b) { return fold(reduction, a, b); });
  }

 private:
  PIPIT_SCALAR int32_t along(const Tensor& tensor, int32_t position) const {
    if (only_axis_ >= 0) return position * tensor.strides[only_axis_];
    int32_t offset = 0;
    for (int axis = input_.rank - 1; axis >= 0; --axis) {
      if (((axes_ >> axis) & 1U) == 0) continue;
      offset += position % input_.shape[axis] * tensor.strides[axis];
      position /= input_.shape[axis];
    }
    return offset;
  }

  const Tensor& input_;
  const Item<Team>& item_;
  uint32_t axes_;
  int32_t start_;
  int32_t size_ = 1;
  int only_axis_ = -1;
};

struct Reduce : PerLane {
  template <class Memory, class Team>
  PIPIT_SCALAR static bool run(const Step& step, const Item<Team>& item) {
    using Sum = typename Memory::Sum;
    const Lane<Memory, Team> lane(step, item);
    Sum result = lane.reduce(step.reduction, [](auto x) { return x; });
    if (step.reduction == Reduction::mean) result = divide(result, static_cast<Sum>(lane.size()));
    if (item.team.member() == 0) {
      store_at<Memory>(step.output(), item.index, static_cast<typename Memory::Value>(result));
    }
    return true;
  }
};

struct Softmax : PerLane {
  template <class Memory, class Team>
  PIPIT_SCALAR static bool run(const Step& step, const Item<Team>& item) {
    using T = typename Memory::Value;
    const Lane<Memory, Team> lane(step, item);
    const auto peak = static_cast<T>(lane.reduce(Reduction::maximum, [](T x) { return x; }));
    const auto total =
        static_cast<T>(lane.reduce(Reduction::sum, [&](T x) { return std::exp(x - peak); }));
    lane.for_each([&](int32_t position) {
      const T x = lane[position] - peak;
      Memory::store(step.output(), lane.offset_in(step.output(), position),
                    step.op == Op::softmax ? std::exp(x) / total : x - std::log(total));
    });
    return true;
  }
};

/// Two passes: the variance from a sum of squares loses all its digits when the mean is large.
struct Normalize : PerLane {
  template <class Memory, class Team>
  PIPIT_SCALAR static bool run(const Step& step, const Item<Team>& item) {
    using Sum = typename Memory::Sum;
    const Lane<Memory, Team> lane(step, item);
    const auto count = static_cast<Sum>(lane.size());
    const Sum mean =
        step.op == Op::normalize ? lane.reduce(Reduction::sum, [](Sum x) { return x; }) / count : 0;
    const Sum squares = lane.reduce(Reduction::sum, [&](Sum x) { return (x - mean) * (x - mean); });
    const Sum scale = 1 / std::sqrt(squares / count + step.epsilon);
    lane.for_each([&](int32_t position) {
      finish<Memory>(step, static_cast<typename Memory::Value>((lane[position] - mean) * scale),
                     [&](const Tensor& tensor) { return lane.offset_in(tensor, position); });
    });
    return true;
  }
};

struct CumulativeSum : PerLane {
  static constexpr bool uses_team = false;

  template <class Memory, class Team>
  PIPIT_SCALAR static bool run(const Step& step, const Item<Team>& item) {
    const Lane<Memory, Team> lane(step, item);
    typename Memory::Sum sum = 0;
    lane.for_each([&](int32_t position) {
      sum = add<decltype(sum)>(sum, lane[position]);
      Memory::store(step.output(), lane.offset_in(step.output(), position),
                    static_cast<typename Memory::Value>(sum));
    });
    return true;
  }
};

}  // namespace pipit::scalar
