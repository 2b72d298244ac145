#include "kernels/simd/byte_stages.h"

#include <bit>
#include <cmath>

#include "schema/file_header.h"

namespace pipit::simd {
namespace {

template <class T>
PlaneOf<T> plane_at(const Tensor& tensor, const Dims& matrix, const Strip& strip,
                    const Block& block) {
  const PlaneOf<T> plane = plane_of<T>(tensor, matrix, strip);
  return {plane.at(block.row, block.column), plane.row_stride, plane.is_uniform_along_rows};
}

/// Counts real values in the steps of a grid, or leaves them as they are.
struct Unit {
  explicit Unit(Grid grid = {})
      : factor(grid ? 1 / grid.scale : 1), shift(static_cast<float>(grid.zero_point)) {}
  float operator()(float real) const { return real * factor + shift; }

  float factor, shift;
};

/// Reads an epilogue from the front.
struct StageReader {
  const Step& step;
  int next = 0;

  /// The index of the next stage if it `suits`, or else -1.
  template <class Suits>
  int take(const Suits& suits) {
    return next < step.epilogue.size() && suits(step.epilogue[next]) ? next++ : -1;
  }

  std::pair<float, float> take_bounds() {
    const int index = take([](const Stage& stage) {
      return stage.function == Function::relu ||
             (stage.function == Function::clip && stage.alpha <= stage.beta);
    });
    if (index < 0) return {-infinity, infinity};
    const Stage& stage = step.epilogue[index];
    return stage.function == Function::relu ? std::pair{0.0F, infinity}
                                            : std::pair{stage.alpha, stage.beta};
  }
};

bool is_bias(const Stage& stage) {
  const Tensor& operand = stage.operand;
  return stage.function == Function::add && operand.type == DataType::f32 &&
         operand.storage == Storage::constant && operand.varies_only_along(operand.rank - 1);
}

bool is_residual(const Stage& stage) {
  return stage.function == Function::add && stage.operand.grid && has_rows(stage.operand);
}

}  // namespace

bool has_byte_planes(const Step& step) {
  const auto is_real = [](const Tensor& tensor) {
    return tensor.type == DataType::f32 || tensor.grid;
  };
  return has_any_planes(step) && is_real(step.inputs[0]) && is_real(step.output()) &&
         std::ranges::all_of(step.epilogue, [&](const Stage& stage) {
           return !takes_operand(stage.function) || is_real(stage.operand);
         });
}

Plane Passes::read(const Tensor& tensor, const Dims& matrix, const Strip& strip, const Block& block,
                   float* room) const {
  if (!tensor.grid) return plane_at<float>(tensor, matrix, strip, block);
  const BytePlane bytes = plane_at<uint8_t>(tensor, matrix, strip, block);
  const int rows = bytes.row_stride == 0 ? 1 : block.rows,
            columns = bytes.is_uniform_along_rows ? 1 : block.columns;
  byte_routines_.widen(bytes, tensor.grid, {room, columns}, rows, columns);
  return {room, rows > 1 ? columns : 0, bytes.is_uniform_along_rows};
}

void Passes::run(const Place& place, int first, const Block& block, Plane values,
                 float* scratch) const {
  const Tensor& output = place.step.output();
  const std::span stages = std::span(place.step.epilogue).subspan(first);
  for (const Stage& stage : stages) {
    const Plane operand = takes_operand(stage.function)
                              ? read(stage.operand, place.matrix, {}, block, scratch + piece)
                              : Plane{};
    const Plane to = &stage == &stages.back() && !output.grid
                         ? plane_at<float>(output, place.matrix, place.strip, block)
                         : Plane{scratch, block.columns};
    routines_.apply({stage, stage.swapped, operand}, values, to, block.rows, block.columns);
    values = to;
  }
  if (output.grid) {
    byte_routines_.narrow(values, plane_at<uint8_t>(output, place.matrix, place.strip, block),
                          output.grid, block.rows, block.columns);
  } else if (stages.empty()) {
    const Plane to = plane_at<float>(output, place.matrix, place.strip, block);
    routines_.copy(
        values.data, to.data,
        {{1, block.rows, block.columns}, {0, values.row_stride, 1}, {0, to.row_stride, 1}});
  }
}

HeadStages::HeadStages(const Step& step, bool is_full) {
  StageReader reader{step};
  bias_ = reader.take(is_bias);
  auto bounds = reader.take_bounds();
  const int rounding =
      is_full ? reader.take([](const Stage& stage) { return grid_of(stage); }) : -1;
  const Grid rounded = rounding >= 0 ? grid_of(step.epilogue[rounding]) : Grid{};
  if (rounded) {
    head_.rounds = true;
    head_.least = std::clamp(Unit(rounded)(bounds.first), 0.0F, 255.0F);
    head_.most = std::clamp(Unit(rounded)(bounds.second), 0.0F, 255.0F);
  }
  if (rounded || bounds == std::pair{-infinity, infinity}) {
    residual_ = is_full ? reader.take(is_residual) : -1;
    bounds = reader.take_bounds();
  }
  rest_ = reader.next;

  const Grid stored = has_rest(step) ? Grid{} : step.output().grid;
  Unit last(stored);
  head_.low = stored ? std::clamp(last(bounds.first), 0.0F, 255.0F) : bounds.first;
  head_.high = stored ? std::clamp(last(bounds.second), 0.0F, 255.0F) : bounds.second;
  if (residual_ >= 0) {
    const Grid grid = step.epilogue[residual_].operand.grid;
    head_.residual_factor = grid.scale * last.factor;
    last.shift -= head_.residual_factor * static_cast<float>(grid.zero_point);
  }
  head_.factor = rounded.scale * last.factor;
  head_.shift = last.shift - head_.factor * static_cast<float>(rounded.zero_point);
  const Unit first = rounded ? Unit(rounded) : last;
  factor_ = first.factor;
  shift_ = first.shift;
}

float HeadStages::bias_of(const Step& step, int64_t column) const {
  return bias_ < 0 ? shift_
                   : *plane_of(step.epilogue[bias_].operand).at(0, column) * factor_ + shift_;
}

uint64_t HeadStages::format(const Step& step) const {
  const Tensor bias = bias_ < 0 ? Tensor{} : step.epilogue[bias_].operand;
  const auto bits = [](float x) { return uint64_t{std::bit_cast<uint32_t>(x)}; };
  const Grid grid = step.inputs[0].grid;
  const std::array<uint64_t, 8> facts{
      bits(factor_),
      bits(shift_),
      bits(grid.scale),
      static_cast<uint64_t>(grid.zero_point),
      bias.offset,
      static_cast<uint64_t>(bias_ < 0 ? INT64_MAX : bias.strides[bias.rank - 1]),
      step.inputs[2].offset,
      static_cast<uint64_t>(std::ranges::max(step.inputs[2].strides))};
  return hash_bytes(std::as_bytes(std::span(facts)));
}

ByteHead HeadStages::head_at(const Passes::Place& place, const Block& block, float* scratch) const {
  const Tensor& output = place.step.output();
  ByteHead head = head_;
  if (residual_ >= 0)
    head.residual =
        plane_at<uint8_t>(place.step.epilogue[residual_].operand, place.matrix, {}, block);
  if (has_rest(place.step)) {
    head.reals = {scratch, block.columns};
  } else if (output.grid) {
    head.bytes = plane_at<uint8_t>(output, place.matrix, place.strip, block);
  } else {
    head.reals = plane_at<float>(output, place.matrix, place.strip, block);
  }
  return head;
}

}  // namespace pipit::simd
