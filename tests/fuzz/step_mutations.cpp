#include "tests/fuzz/step_mutations.h"

#include <algorithm>
#include <numeric>

namespace pipit::test {
namespace {

int32_t narrowed(int64_t value) {
  return static_cast<int32_t>(std::clamp<int64_t>(value, INT32_MIN, INT32_MAX));
}

/// From the innermost out.
Dims order_of(const Tensor& tensor) {
  Dims order{};
  std::iota(order.begin(), order.end(), 0);
  const auto key = [&](int axis) {
    return std::tuple(axis >= tensor.rank, std::abs(int64_t{tensor.strides[axis]}),
                      tensor.shape[axis] > 1, -axis);
  };
  std::ranges::sort(order, {}, key);
  return order;
}

/// `gap` elements lie unused after the innermost axis.
void lay_out(Tensor& tensor, const Dims& order, int32_t gap = 0) {
  int32_t stride = 1;
  for (int place = 0; place < tensor.rank; ++place) {
    const int axis = order[place];
    if (tensor.shape[axis] > 1 && tensor.strides[axis] == 0) continue;
    tensor.strides[axis] = stride;
    stride = narrowed(int64_t{stride} * std::max(tensor.shape[axis], 1) + std::exchange(gap, 0));
  }
}

Tensor& tensor_of(Step& step, Dice& dice) {
  InlineList<Tensor*, max_inputs + max_outputs + max_stages> all;
  for_each_tensor(step, [&](Tensor& tensor) { all.push_back(&tensor); });
  return *dice.item_of(all);
}

void conform_windows(Step& step) {
  const bool is_gradient = step.op == Op::weights_gradient || step.op == Op::pool_gradient;
  Tensor &input = step.inputs[0], &result = is_gradient ? step.inputs[1] : step.outputs[0],
         &weights = is_gradient ? step.outputs[0] : step.inputs[1];
  const int32_t groups = std::max(step.groups, 1);
  Dims shape = input.shape, weights_shape{};
  if (step.op != Op::pool && step.op != Op::pool_gradient) {
    shape[1] = std::max(result.shape[1] / groups, 1) * groups;
    weights_shape = {shape[1], input.shape[1] / groups};
  }
  for (int axis = 2; const WindowAxis& window : step.window) {
    if (window.size < 1 || window.stride < 1) return;
    shape[axis] = narrowed(step.op == Op::transposed_convolution
                               ? (int64_t{shape[axis]} - 1) * window.stride + window.span() -
                                     window.pad_begin - window.pad_end
                               : window.positions(shape[axis]));
    weights_shape[axis++] = window.size;
  }
  reshape(result, shape);
  if (step.op != Op::pool)
    reshape(weights, step.op == Op::pool_gradient ? input.shape : weights_shape);
}

void conform_product(Step& step) {
  const int rank = step.inputs[0].rank;
  if (rank < 2) return;
  Dims shape = step.inputs[0].shape;
  const int32_t depth = std::exchange(shape[rank - 1], step.output().shape[rank - 1]);
  reshape(step.outputs[0], shape);
  shape[rank - 2] = depth;
  reshape(step.inputs[1], shape);
}

void conform_lanes(Step& step) {
  const bool keeps_own_axis = step.op == Op::top_k || step.op == Op::resample;
  Dims shape = step.inputs[0].shape;
  for (int axis = 0; axis < step.inputs[0].rank; ++axis) {
    if (step.op == Op::reduce && step.has_axis(axis)) shape[axis] = 1;
    if (keeps_own_axis && axis == step.axis) shape[axis] = step.output().shape[axis];
  }
  for (Tensor& output : step.outputs) reshape(output, shape);
  for (int index = 1; step.op == Op::select && index < step.inputs.size(); ++index)
    reshape(step.inputs[index], shape);
}

/// Every extent of one size gets another.
void resize(Step& step, Dice& dice) {
  const Tensor& chosen = tensor_of(step, dice);
  if (chosen.rank == 0) return;
  const int axis = dice.below(chosen.rank);
  const int32_t before = chosen.shape[axis], after = dice.count();
  // The gates of a recurrent cell are a multiple of its units.
  const bool is_recurrent = step.op >= Op::rnn && step.op <= Op::lstm,
             on_any_axis = is_recurrent || dice.one_in(3);
  for_each_tensor(step, [&](Tensor& tensor) {
    Dims shape = tensor.shape;
    for (int own = 0; own < tensor.rank; ++own) {
      for (int64_t times = 1; times <= (is_recurrent ? 4 : 1); ++times) {
        if (tensor.shape[own] == times * before && (own == axis || on_any_axis))
          shape[own] = narrowed(times * after);
      }
    }
    reshape(tensor, shape);
  });
  if (axis == 1 && before > 1 && step.groups == before) step.groups = after;
}

void insert_axis(Step& step, Dice& dice) {
  const int rank = step.output().rank;
  if (rank == max_rank || step.window.size() == max_spatial_rank) return;
  const int axis = step.window.empty() ? dice.below(rank + 1) : 2;
  const int32_t extent = dice.count();
  for_each_tensor(step, [&](Tensor& tensor) {
    if (tensor.rank != rank || axis > rank) return;
    std::shift_right(tensor.shape.begin() + axis, tensor.shape.end(), 1);
    std::shift_right(tensor.strides.begin() + axis, tensor.strides.end(), 1);
    ++tensor.rank;
    tensor.shape[axis] = extent;
    tensor.strides[axis] = dice.one_in(4) ? dice.count() : INT32_MAX;
    reshape(tensor, tensor.shape, true);
  });
  if (!step.window.empty()) step.window.push_back({});
  if (step.axis >= axis && step.axis < rank) ++step.axis;
  const uint32_t before = step.axes & ((1U << axis) - 1);
  step.axes = before | (step.axes ^ before) << 1;
}

void erase_last_axis(Step& step) {
  const int rank = step.output().rank;
  if (rank == 0) return;
  for_each_tensor(step, [&](Tensor& tensor) {
    if (tensor.rank != rank) return;
    --tensor.rank;
    tensor.shape[rank - 1] = tensor.strides[rank - 1] = 0;
    reshape(tensor, tensor.shape, true);
  });
  if (!step.window.empty()) --step.window.count;
  if (step.axis == rank - 1) step.axis = 0;
  step.axes &= (1U << (rank - 1)) - 1;
}

void change_window(Step& step, Dice& dice) {
  if (step.window.empty()) return;
  WindowAxis& window = dice.item_of(step.window);
  const auto field = dice.among({&WindowAxis::size, &WindowAxis::stride, &WindowAxis::dilation,
                                 &WindowAxis::pad_begin, &WindowAxis::pad_end});
  window.*field = dice.one_in(8) ? 0 : dice.count();
  // Vast values can stand together, and still make a small output.
  const int64_t span = (int64_t{window.size} - 1) * window.dilation;
  if (dice.one_in(2)) (dice.one_in(2) ? window.pad_begin : window.pad_end) = narrowed(span);
  if (dice.one_in(3))
    window.stride =
        narrowed((int64_t{window.pad_begin} + window.pad_end) / (1 + dice.below(3)) + 1);
  if (dice.one_in(4)) std::fill(step.window.begin(), step.window.end(), WindowAxis(window));
}

Activation any_activation(Dice& dice) {
  const auto& functions = fb::EnumValuesFunction();
  using enum Function;
  return {dice.one_in(2) ? functions[dice.below(std::size(functions))]
                         : dice.among({add, add, multiply, relu, clip, quantize}),
          dice.real(), dice.real()};
}

void change_epilogue(Step& step, Dice& dice) {
  if (!step.epilogue.empty() && dice.one_in(4)) {
    --step.epilogue.count;
    return;
  }
  if (step.epilogue.size() < max_stages && (step.epilogue.empty() || dice.one_in(2)))
    step.epilogue.push_back({});
  Stage& stage = dice.item_of(step.epilogue);
  if (!takes_operand(stage.function)) stage.operand = step.output();
  static_cast<Activation&>(stage) = any_activation(dice);
  stage.swapped = dice.one_in(3);
  if (dice.one_in(2)) mutate(stage.operand, dice);
}

void change_attribute(Step& step, Dice& dice) {
  switch (dice.below(9)) {
    case 0: step.op = dice.value_of<Op>(); break;
    case 1: step.groups = dice.among({1, 2, step.inputs[0].shape[1], dice.integer()}); break;
    case 2: step.axis = dice.one_in(4) ? dice.integer() : dice.below(step.output().rank + 1); break;
    case 3: step.axes ^= 1U << dice.below(dice.one_in(4) ? 32 : step.output().rank + 1); break;
    case 4: step.reduction = dice.value_of<Reduction>(); break;
    case 5: step.epsilon = step.gate_limit = dice.real(); break;
    case 6:
      step.interpolation = dice.value_of<Interpolation>();
      step.border = dice.value_of<Border>();
      break;
    case 7:
      if (!step.activations.empty()) dice.item_of(step.activations) = any_activation(dice);
      break;
    default:
      for (bool* flag : {&step.count_padding, &step.align_corners, &step.reset_after_product,
                         &step.may_use_bf16})
        *flag = dice.one_in(2);
  }
}

void change_types(Step& step, Dice& dice) {
  const DataType before = tensor_of(step, dice).type, after = dice.value_of<DataType>();
  const Grid grid = dice.one_in(2) ? Grid{} : Grid{dice.real(), dice.below(256)};
  for_each_tensor(step, [&](Tensor& tensor) {
    if (tensor.type != before) return;
    tensor.type = grid ? DataType::u8 : after;
    tensor.grid = grid;
  });
}

void change_operands(Step& step, Dice& dice) {
  const Tensor other = tensor_of(step, dice);
  if (dice.one_in(6)) {
    if (step.inputs.size() < max_inputs) step.inputs.push_back(other);
  } else if (dice.one_in(5)) {
    step.inputs.count = dice.below(step.inputs.size() + 1);
  } else {
    Tensor& tensor = tensor_of(step, dice);
    tensor.storage = other.storage;
    tensor.offset = other.offset + (dice.one_in(2) ? 0 : dice.below(9) * element_bytes(other.type));
  }
}

}  // namespace

void reshape(Tensor& tensor, const Dims& shape, bool even_if_same) {
  if (!even_if_same && std::equal(shape.begin(), shape.begin() + tensor.rank, tensor.shape.begin()))
    return;
  const Dims order = order_of(tensor);
  for (int axis = 0; axis < tensor.rank; ++axis) {
    if (tensor.shape[axis] <= 1 && tensor.storage != Storage::constant) tensor.strides[axis] = 1;
    tensor.shape[axis] = shape[axis];
  }
  lay_out(tensor, order);
}

void conform(Step& step) {
  using enum Op;
  if (step.op == matmul) {
    conform_product(step);
  } else if (!step.window.empty()) {
    conform_windows(step);
  } else if (step.op <= resample || step.op == top_k || step.op == cumulative_sum ||
             step.op == look_up) {
    conform_lanes(step);
  }
  if (has_scaled_weights(step)) reshape(step.inputs[2], step.output().shape);
  for (Stage& stage : step.epilogue) reshape(stage.operand, step.output().shape);
}

void mutate(Tensor& tensor, Dice& dice) {
  const int axis = dice.below(std::max(tensor.rank, 1));
  Dims order = order_of(tensor);
  switch (dice.below(12)) {
    case 0: tensor.storage = dice.value_of<Storage>(); break;
    case 1: tensor.storage = dice.among({Storage::arena, Storage::constant}); break;
    case 2:
      tensor.offset += static_cast<uint64_t>(dice.integer()) << dice.among({0, 2, 6, 33});
      break;
    case 3:
      tensor.type = dice.among({DataType::f32, dice.value_of<DataType>()});
      tensor.grid = {};
      break;
    case 4:
      tensor.type = DataType::u8;
      tensor.grid = {dice.real(), dice.below(256)};
      break;
    case 5: tensor.shape[axis] = dice.integer(); break;
    case 6: tensor.strides[axis] = dice.integer(); break;
    case 7: tensor.strides[axis] = narrowed(-int64_t{tensor.strides[axis]}); break;
    case 8:
      for (int32_t& stride : tensor.strides) stride = dice.one_in(2) ? 0 : stride;
      break;
    case 9:
      // No element's place depends on these.
      for (int own = 0; own < tensor.rank; ++own) {
        if (tensor.shape[own] <= 1)
          tensor.strides[own] = dice.among({INT32_MIN, INT32_MAX, dice.integer()});
      }
      break;
    case 10: lay_out(tensor, order, dice.count()); break;
    default:
      std::swap(order[axis], order[dice.below(std::max(tensor.rank, 1))]);
      lay_out(tensor, order);
  }
}

void mutate(Step& step, Dice& dice) {
  switch (dice.below(17)) {
    case 0:
    case 1:
    case 2:
    case 3: resize(step, dice); break;
    case 4:
    case 5:
    case 6: step.window.empty() ? resize(step, dice) : change_window(step, dice); break;
    case 7: dice.one_in(2) ? insert_axis(step, dice) : erase_last_axis(step); break;
    case 8: takes_epilogue(step.op) ? change_epilogue(step, dice) : resize(step, dice); break;
    case 9:
    case 10: change_attribute(step, dice); break;
    case 11: change_types(step, dice); return;
    case 12: change_operands(step, dice); return;
    default: mutate(tensor_of(step, dice), dice); return;
  }
  if (!dice.one_in(10)) conform(step);
}

}  // namespace pipit::test
