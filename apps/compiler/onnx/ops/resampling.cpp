#include "apps/compiler/onnx/ops/resampling.h"

#include <cmath>
#include <numeric>

#include "apps/compiler/onnx/ops/table.h"
#include "kernels/scalar/grid_sample.h"

namespace pipit::compiler {
namespace {

double exact_source(const ResizedAxis& axis, CoordinateMode mode, double at) {
  const auto from = static_cast<double>(axis.from), to = static_cast<double>(axis.to);
  const double centred = (at + 0.5) / axis.scale - 0.5, fraction = axis.to > 1 ? at / (to - 1) : 0;
  switch (mode) {
    case CoordinateMode::half_pixel: return centred;
    case CoordinateMode::half_pixel_symmetric:
      return centred + from / 2 * (1 - to / (axis.scale * from));
    case CoordinateMode::pytorch_half_pixel: return axis.to > 1 ? centred : 0;
    case CoordinateMode::align_corners: return fraction * (from - 1);
    case CoordinateMode::tf_half_pixel: return centred + 0.5;
    case CoordinateMode::crop:
      return std::lerp(axis.start, axis.end, axis.to > 1 ? fraction : 0.5) * (from - 1);
    default: return at / axis.scale;
  }
}

/// Where output `index` lies in the input. A scale like 0.6 is no float, so a position that misses
/// a pixel or a midpoint by its rounding alone is put back on it.
double source_of(const ResizedAxis& axis, const ResizeMethod& method, int64_t index) {
  const double source = exact_source(axis, method.coordinates, static_cast<double>(index));
  const double snapped = std::round(source * 2) / 2;
  return std::abs(source - snapped) <= 0x1p-24 * (std::abs(source) + 1) ? snapped : source;
}

int64_t inside(const ResizedAxis& axis, double position) {
  return static_cast<int64_t>(std::clamp(position, 0.0, static_cast<double>(axis.from - 1)));
}

Shape nearest_positions(const ResizedAxis& axis, const ResizeMethod& method) {
  const bool rounds_up =
      method.rounding == Rounding::ceil || (method.rounding == Rounding::legacy && axis.scale < 1);
  Shape positions;
  for (int64_t index = 0; index < axis.to; ++index) {
    const double source = source_of(axis, method, index);
    double nearest = rounds_up ? std::ceil(source) : std::floor(source);
    if (method.rounding == Rounding::half_down) nearest = std::ceil(source - 0.5);
    if (method.rounding == Rounding::half_up) nearest = std::floor(source + 0.5);
    positions.push_back(inside(axis, nearest));
  }
  return positions;
}

bool repeats_evenly(const Shape& positions, int64_t from) {
  const int64_t times = std::ssize(positions) / from;
  bool even = times * from == std::ssize(positions);
  for (int64_t index = 0; even && index < std::ssize(positions); ++index)
    even = positions[index] == index / times;
  return even;
}

// Axes that repeat each pixel share one broadcast, and so one copy.
Value resize_nearest(Value x, const std::vector<ResizedAxis>& axes, const ResizeMethod& method) {
  Shape times(x.rank(), 1);
  int rank = x.rank();
  for (const ResizedAxis& axis : axes) {
    const Shape positions = nearest_positions(axis, method);
    if (axis.to > axis.from && rank < max_rank && repeats_evenly(positions, axis.from)) {
      times[axis.axis] = axis.to / axis.from;
      ++rank;
    } else {
      x = take(x, axis.axis, positions);
    }
  }
  Shape spread, repeated, shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    spread.push_back(x.extent(axis));
    repeated.push_back(x.extent(axis));
    shape.push_back(x.extent(axis) * times[axis]);
    if (times[axis] == 1) continue;
    spread.push_back(1);
    repeated.push_back(times[axis]);
  }
  return reshape(broadcast(reshape(x, spread), repeated), shape);
}

Value interpolate(const Value& x, const ResizedAxis& axis, const ResizeMethod& method) {
  const bool is_cubic = method.interpolation == Interpolation::cubic;
  const double squeeze = method.antialias ? std::min(axis.scale, 1.0) : 1;
  const auto radius = static_cast<int64_t>(std::ceil((is_cubic ? 2 : 1) / squeeze));
  const Shape table_shape{axis.to, 2 * radius};
  std::vector<int32_t> positions;
  std::vector<double> weights;
  FoldingBudget::spend_on_table(element_count(table_shape));
  weights.reserve(element_count(table_shape));
  bool is_identity = axis.to == axis.from;
  for (int64_t index = 0; index < axis.to; ++index) {
    const double source = source_of(axis, method, index);
    is_identity &= source == static_cast<double>(index);
    for (int64_t tap = 1 - radius; tap <= radius; ++tap) {
      const double position = std::floor(source) + static_cast<double>(tap),
                   distance = (position - source) * squeeze;
      const double weight = is_cubic ? scalar::cubic_weight(distance, method.cubic_a)
                                     : std::max(1 - std::abs(distance), 0.0);
      positions.push_back(static_cast<int32_t>(inside(axis, position)));
      weights.push_back(method.excludes_outside && position != positions.back() ? 0 : weight);
    }
    const std::span row = std::span(weights).last(2 * radius);
    const double total = std::reduce(row.begin(), row.end());
    for (double& weight : row) weight = total == 0 ? 0 : weight / total;
  }
  if (is_identity) return x;
  return real_layer(Op::resample,
                    {x, Value(Constant::of(positions, table_shape)),
                     cast(Value(Constant::of(weights, table_shape)), DataType::f32)},
                    with_extent(x.shape(), axis.axis, axis.to), {.axis = axis.axis});
}

Value fill_outside(const Value& x, const ResizedAxis& axis, const ResizeMethod& method) {
  std::vector<uint8_t> is_inside;
  for (int64_t index = 0; index < axis.to; ++index) {
    const double source = source_of(axis, method, index);
    is_inside.push_back(source >= 0 && source <= static_cast<double>(axis.from - 1) ? 1 : 0);
  }
  if (std::ranges::count(is_inside, 0) == 0) return x;
  const Value mask = cast(Value(Constant::of(is_inside, {axis.to})), DataType::boolean);
  return select(along_axis(mask, axis.axis, x.rank()), x, scalar_of(method.fill, x.type()));
}

}  // namespace

Value resize(Value x, std::vector<ResizedAxis> axes, const ResizeMethod& method) {
  // Shrinking first, and inner axes before outer ones, keeps the tensors in between small and in
  // rows.
  std::ranges::sort(
      axes, {}, [](const ResizedAxis& axis) { return std::pair(axis.to > axis.from, -axis.axis); });
  std::vector<ResizedAxis> picked;
  for (const ResizedAxis& axis : axes) {
    // A single pixel can only be repeated.
    if (method.interpolation == Interpolation::nearest || axis.from == 1) {
      picked.push_back(axis);
    } else {
      x = interpolate(x, axis, method);
    }
  }
  x = resize_nearest(x, picked, method);
  if (method.coordinates == CoordinateMode::crop) {
    for (const ResizedAxis& axis : axes) x = fill_outside(x, axis, method);
  }
  return x;
}

}  // namespace pipit::compiler
