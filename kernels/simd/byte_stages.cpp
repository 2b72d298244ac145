#include "kernels/simd/byte_stages.h"

#include "schema/file_header.h"

namespace pipit::simd {
namespace {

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

  std::array<float, 2> take_bounds() {
    const int index = take([](const Stage& stage) {
      return stage.function == Function::relu ||
             (stage.function == Function::clip && stage.alpha <= stage.beta);
    });
    if (index < 0) return {-infinity, infinity};
    const Stage& stage = step.epilogue[index];
    return stage.function == Function::relu ? std::array{0.0F, infinity}
                                            : std::array{stage.alpha, stage.beta};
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
  // Each turn takes what lies between two roundings, and counts it in the steps of the later one.
  for (Grid before{1, 0};;) {
    const int place = head_.roundings.size();
    const int bias = place < 2 ? reader.take(is_bias) : -1,
              residual = is_full && residual_ < 0 ? reader.take(is_residual) : -1;
    const auto [low, high] = reader.take_bounds();
    const bool may_round = is_full && place < decltype(head_.roundings)::capacity;
    const int rounding =
        may_round ? reader.take([](const Stage& stage) { return grid_of(stage); }) : -1;
    rest_ = reader.next;
    const Grid last = has_rest(step) ? Grid{} : step.output().grid,
               after = rounding >= 0 ? grid_of(step.epilogue[rounding]) : last;

    const Unit unit(after);
    float shift = unit(-before.scale * static_cast<float>(before.zero_point));
    if (residual >= 0) {
      const Grid grid = step.epilogue[residual_ = residual].operand.grid;
      head_.residual_place = place;
      head_.residual_factor = grid.scale * unit.factor;
      shift -= head_.residual_factor * static_cast<float>(grid.zero_point);
    }
    if (place < 2) biases_[place] = {bias, unit.factor, shift};
    if (place > 0) {
      head_.roundings[place - 1].factor = before.scale * unit.factor;
      head_.roundings[place - 1].shift = shift;
    }
    head_.low = after ? std::clamp(unit(low), 0.0F, 255.0F) : low;
    head_.high = after ? std::clamp(unit(high), 0.0F, 255.0F) : high;
    if (rounding < 0) break;
    head_.roundings.push_back({head_.low, head_.high});
    before = after;
  }
  head_.has_late_bias = biases_[1].stage >= 0;
}

float HeadStages::Bias::at(const Step& step, int64_t column) const {
  return stage < 0 ? shift : *plane_of(step.epilogue[stage].operand).at(0, column) * factor + shift;
}

uint64_t HeadStages::format(const Step& step) const {
  uint64_t hash = 0;
  const auto include = [&](const auto& fact) {
    hash = hash_bytes(std::as_bytes(std::span(&fact, 1)), hash);
  };
  const auto include_constant = [&](const Tensor& tensor) {
    include(tensor.offset);
    include(tensor.strides);
  };
  include(step.inputs[0].grid);
  include_constant(step.inputs[2]);
  for (const Bias& bias : biases_) {
    include(bias);
    if (bias.stage >= 0) include_constant(step.epilogue[bias.stage].operand);
  }
  return hash;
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
