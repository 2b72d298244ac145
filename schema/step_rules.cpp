#include "schema/step_rules.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace pipit {
namespace {

using Rule = const char*;

// f16 and quantized bytes are ways to store f32 values, so a step may mix them with f32.
DataType arithmetic_type(const Tensor& tensor) {
  return tensor.type == DataType::f16 || tensor.grid ? DataType::f32 : tensor.type;
}

bool is_real(const Tensor& tensor) { return arithmetic_type(tensor) == DataType::f32; }

bool is_index(const Tensor& tensor) { return tensor.type == DataType::i64; }

bool is_like(const Tensor& a, const Tensor& b) {
  return arithmetic_type(a) == arithmetic_type(b) && a.has_shape_of(b);
}

bool has_shape(const Tensor& tensor, std::initializer_list<int64_t> shape) {
  return std::equal(shape.begin(), shape.end(), tensor.shape.begin(),
                    tensor.shape.begin() + tensor.rank);
}

bool same_shape_outside(const Tensor& a, const Tensor& b, uint32_t axes) {
  bool same = a.rank == b.rank;
  for (int axis = 0; same && axis < a.rank; ++axis) {
    same = ((axes >> axis) & 1U) != 0 || a.shape[axis] == b.shape[axis];
  }
  return same;
}

bool has_operands(const Step& step, int inputs, int outputs = 1) {
  return step.inputs.size() == inputs && step.outputs.size() == outputs;
}

bool has_real_operands(const Step& step, int inputs) {
  return has_operands(step, inputs) && is_real(step.output()) &&
         std::all_of(step.inputs.begin(), step.inputs.end(), is_real);
}

// Both factors have the output's type, or else the first is quantized and the second is scaled i8.
bool has_factors(const Step& step) {
  const Tensor &a = step.inputs[0], &b = step.inputs[1], &y = step.output();
  if (arithmetic_type(a) != arithmetic_type(y)) return false;
  if (!has_scaled_weights(step))
    return has_operands(step, 2) && arithmetic_type(b) == arithmetic_type(y) &&
           (!b.grid || step.op == Op::matmul);
  const Tensor& scales = step.inputs[2];
  return has_operands(step, 3) && a.grid && b.type == DataType::i8 &&
         scales.type == DataType::f32 && scales.has_shape_of(y);
}

bool has_valid_axis(const Step& step) { return step.axis >= 0 && step.axis < step.output().rank; }

bool has_valid_axes(const Step& step) { return step.axes >> step.output().rank == 0; }

// [N, C, spatial...] on both sides. `fine` has the pixels that windows cover, `coarse` one for
// each.
Rule window_rule(const Step& step, const Tensor& fine, const Tensor& coarse) {
  const int rank = step.window.size() + 2;
  if (rank == 2 || fine.rank != rank || coarse.rank != rank || fine.shape[0] != coarse.shape[0]) {
    return "input and output are [batch, channels] and one axis for each axis of the window";
  }
  for (int axis = 2; axis < rank; ++axis) {
    const WindowAxis& window = step.window[axis - 2];
    if (std::min({window.size, window.stride, window.dilation}) < 1 ||
        std::min(window.pad_begin, window.pad_end) < 0) {
      return "a window's size, stride and dilation are positive, and its padding is not negative";
    }
    if (int64_t{fine.shape[axis]} + window.pad_begin + window.pad_end > max_elements ||
        window.span() > max_elements || window.positions(fine.shape[axis]) != coarse.shape[axis]) {
      return "there is one pixel for each position of the window";
    }
  }
  return nullptr;
}

// Weights are [output channels, input channels of one group, window...] in both directions.
Rule convolution_rule(const Step& step) {
  if (!has_factors(step)) return "a convolution takes an input and weights of its output's type";
  const Tensor &x = step.inputs[0], &weights = step.inputs[1], &y = step.output();
  const Rule rule = step.op == Op::convolution ? window_rule(step, x, y) : window_rule(step, y, x);
  if (rule != nullptr) return rule;
  bool fits = weights.rank == x.rank && step.groups > 0 && weights.shape[0] == y.shape[1] &&
              y.shape[1] % step.groups == 0 &&
              int64_t{weights.shape[1]} * step.groups == x.shape[1];
  for (int axis = 2; axis < x.rank; ++axis) {
    fits = fits && weights.shape[axis] == step.window[axis - 2].size;
  }
  return fits ? nullptr : "weights match the channels, the groups and the window";
}

Rule pool_rule(const Step& step) {
  if (!has_real_operands(step, 1) || step.inputs[0].shape[1] != step.output().shape[1] ||
      (step.reduction != Reduction::mean && step.reduction != Reduction::maximum)) {
    return "a pool takes the mean or maximum of each channel of a real input";
  }
  return window_rule(step, step.inputs[0], step.output());
}

Rule matmul_rule(const Step& step) {
  const Tensor &a = step.inputs[0], &b = step.inputs[1], &y = step.output();
  const int row = y.rank - 2, column = y.rank - 1;
  const bool fits = has_factors(step) && y.rank >= 2 && same_shape_outside(a, y, 1U << column) &&
                    same_shape_outside(b, y, 1U << row) && a.shape[column] == b.shape[row];
  return fits ? nullptr : "a matrix product is [..., M, K] x [..., K, N] = [..., M, N]";
}

Rule reduce_rule(const Step& step) {
  const Tensor &x = step.inputs[0], &y = step.output();
  bool fits = has_operands(step, 1) && arithmetic_type(x) == arithmetic_type(y) &&
              has_valid_axes(step) && same_shape_outside(x, y, step.axes) &&
              step.reduction != Reduction::replace;
  for (int axis = 0; axis < y.rank; ++axis) {
    fits = fits && (!step.has_axis(axis) || y.shape[axis] == 1);
  }
  return fits ? nullptr : "a reduction keeps its input's shape, with 1 on the reduced axes";
}

// output[.., i, ..] = sum over t of weights[i, t] * input[.., positions[i, t], ..]
Rule resample_rule(const Step& step) {
  const Tensor &x = step.inputs[0], &positions = step.inputs[1], &weights = step.inputs[2];
  const bool fits = has_operands(step, 3) && is_real(x) && is_real(step.output()) &&
                    has_valid_axis(step) && same_shape_outside(x, step.output(), 1U << step.axis) &&
                    positions.type == DataType::i32 && is_real(weights) &&
                    has_shape(positions, {step.output().shape[step.axis], positions.shape[1]}) &&
                    weights.has_shape_of(positions);
  return fits ? nullptr : "resampling takes a row of positions and weights for each output";
}

// The inputs from `first` on hold one coordinate each, for the axes in `step.axes`.
bool has_coordinates(const Step& step, int first, const Tensor& like) {
  return has_valid_axes(step) && has_operands(step, first + std::popcount(step.axes)) &&
         std::all_of(step.inputs.begin() + first, step.inputs.end(), [&](const Tensor& index) {
           return is_index(index) && index.has_shape_of(like);
         });
}

Rule gather_rule(const Step& step) {
  const Tensor &x = step.inputs[0], &y = step.output();
  const bool fits = has_coordinates(step, 1, y) && arithmetic_type(x) == arithmetic_type(y) &&
                    same_shape_outside(x, y, step.axes);
  return fits ? nullptr : "a gather takes data and, for each axis, indices shaped as its output";
}

Rule scatter_rule(const Step& step) {
  const Tensor &updates = step.inputs[1], &y = step.output();
  bool fits = has_coordinates(step, 2, updates) && is_like(step.inputs[0], y) &&
              arithmetic_type(updates) == arithmetic_type(y) && updates.rank == y.rank &&
              step.reduction != Reduction::mean;
  for (int axis = 0; axis < y.rank; ++axis) {
    fits = fits && (step.has_axis(axis) || updates.shape[axis] <= y.shape[axis]);
  }
  return fits ? nullptr : "a scatter takes data, updates and, for each axis, their indices";
}

Rule top_k_rule(const Step& step) {
  const Tensor &x = step.inputs[0], &values = step.outputs[0], &indices = step.outputs[1];
  const bool fits = has_operands(step, 1, 2) && has_valid_axis(step) &&
                    arithmetic_type(x) == arithmetic_type(values) && is_index(indices) &&
                    indices.has_shape_of(values) &&
                    same_shape_outside(x, values, 1U << step.axis) &&
                    values.shape[step.axis] <= x.shape[step.axis] &&
                    (step.reduction == Reduction::maximum || step.reduction == Reduction::minimum);
  return fits ? nullptr : "top_k gives values and indices, at most as many as its axis holds";
}

// image [N, C, spatial...] and grid [N, positions..., spatial rank] give [N, C, positions...].
Rule grid_sample_rule(const Step& step) {
  const Tensor &x = step.inputs[0], &grid = step.inputs[1], &y = step.output();
  bool fits = has_real_operands(step, 2) && y.rank >= 3 && y.rank <= 2 + max_spatial_rank &&
              same_shape_outside(x, y, ~3U) && x.elements() > 0 && grid.rank == y.rank &&
              grid.shape[0] == y.shape[0] && grid.shape[y.rank - 1] == y.rank - 2;
  for (int axis = 2; axis < y.rank; ++axis) fits = fits && grid.shape[axis - 1] == y.shape[axis];
  return fits ? nullptr : "grid_sample takes an image and a coordinate for each output pixel";
}

// `extra` is the GRU's recurrent bias [H] or the LSTM's peepholes [3H].
Rule recurrent_rule(const Step& step) {
  using R = Recurrent;
  const int gates = R::gate_count(step.op);
  const bool lstm = step.op == Op::lstm;
  const int activations = step.op == Op::rnn ? 1 : gates - 1;
  const Tensor& y = step.outputs[R::sequence];
  const int64_t time = y.shape[0], batch = y.shape[1], hidden = y.shape[2];
  const auto is = [](const Tensor& tensor, std::initializer_list<int64_t> shape) {
    return is_real(tensor) && has_shape(tensor, shape);
  };
  const bool fits =
      has_operands(step, 3 + activations, lstm ? 3 : 2) && is(y, {time, batch, hidden}) &&
      step.activations.size() == activations &&
      is(step.inputs[R::gates], {time, batch, gates * hidden}) &&
      is(step.inputs[R::weights], {gates * hidden, hidden}) && is_index(step.inputs[R::lengths]) &&
      has_shape(step.inputs[R::lengths], {batch}) && is(step.inputs[R::hidden], {batch, hidden}) &&
      is(step.outputs[R::last_hidden], {batch, hidden}) &&
      (step.op == Op::rnn || is(step.inputs[R::extra], {lstm ? 3 * hidden : hidden})) &&
      (!lstm || (is(step.inputs[R::cell], {batch, hidden}) &&
                 is(step.outputs[R::last_cell], {batch, hidden})));
  return fits ? nullptr : "a recurrent cell's operands agree on time, batch and hidden size";
}

// output = table[the input's byte]
Rule look_up_rule(const Step& step) {
  const bool fits = has_real_operands(step, 2) && step.inputs[0].has_shape_of(step.output()) &&
                    step.inputs[1].type == DataType::f32 && has_shape(step.inputs[1], {256});
  return fits ? nullptr : "a look-up takes a table of 256 values, and keeps the shape";
}

// Both take a layer's input and the gradient of its output, and keep the layer's own rule.
Rule gradient_rule(const Step& step) {
  if (!has_real_operands(step, 2)) return "a gradient takes a real input and another gradient";
  Step forward = step;
  forward.outputs[0] = step.inputs[1];
  forward.inputs[1] = step.output();
  if (step.op == Op::weights_gradient) {
    forward.op = Op::convolution;
    return convolution_rule(forward);
  }
  forward.inputs.count = 1;
  return step.output().has_shape_of(step.inputs[0]) ? pool_rule(forward)
                                                    : "a gradient has its value's shape";
}

bool takes_quantized_tensors(const Step& step) {
  using enum Op;
  if (step.op == copy) return step.inputs[0].grid == step.output().grid;
  return step.op == convolution || step.op == matmul || step.op == elementwise || step.op == pool ||
         step.op == reduce || step.op == look_up;
}

bool is_valid(Grid grid) { return std::isnormal(grid.scale) && grid.scale > 0; }

bool has_valid_parameters(const Activation& stage) {
  return stage.function != Function::quantize ||
         (stage.beta >= 0 && stage.beta <= 255 && is_valid(grid_of(stage)));
}

Rule op_rule(const Step& step) {
  const Tensor &x = step.inputs[0], &y = step.output();
  const bool one_to_one = has_operands(step, 1) && is_like(x, y);
  const Rule unless_one_to_one = "the output has the input's type and shape, and the axes exist";
  switch (step.op) {
    case Op::copy:
    case Op::elementwise: return one_to_one ? nullptr : unless_one_to_one;
    case Op::softmax:
    case Op::log_softmax:
    case Op::cumulative_sum:
      return one_to_one && has_valid_axis(step) ? nullptr : unless_one_to_one;
    case Op::normalize:
    case Op::rms_normalize: return one_to_one && has_valid_axes(step) ? nullptr : unless_one_to_one;
    case Op::cast:
      return has_operands(step, 1) && x.has_shape_of(y) ? nullptr : "a cast keeps the shape";
    case Op::select:
      return has_operands(step, 3) && x.type == DataType::boolean && x.has_shape_of(y) &&
                     is_like(step.inputs[1], y) && is_like(step.inputs[2], y)
                 ? nullptr
                 : "a select takes a condition and two values, shaped as its output";
    case Op::convolution:
    case Op::transposed_convolution: return convolution_rule(step);
    case Op::pool: return pool_rule(step);
    case Op::matmul: return matmul_rule(step);
    case Op::reduce: return reduce_rule(step);
    case Op::resample: return resample_rule(step);
    case Op::gather: return gather_rule(step);
    case Op::scatter: return scatter_rule(step);
    case Op::top_k: return top_k_rule(step);
    case Op::grid_sample: return grid_sample_rule(step);
    case Op::rnn:
    case Op::gru:
    case Op::lstm: return recurrent_rule(step);
    case Op::look_up: return look_up_rule(step);
    case Op::weights_gradient:
    case Op::pool_gradient: return gradient_rule(step);
  }
  return "the op is one that this release knows";
}

Rule epilogue_rule(const Step& step) {
  if (!step.epilogue.empty() && !takes_epilogue(step.op)) return "this op takes no epilogue";
  for (const Stage& stage : step.epilogue) {
    if (!is_defined(stage.function, arithmetic_type(step.output())) ||
        !has_valid_parameters(stage)) {
      return "each function of the epilogue is defined on the output's type";
    }
    if (takes_operand(stage.function) && !is_like(stage.operand, step.output())) {
      return "an epilogue's operands have the output's type and shape";
    }
  }
  return nullptr;
}

bool has_known_modes(const Step& step) {
  return step.reduction <= Reduction::MAX && step.interpolation <= Interpolation::MAX &&
         step.border <= Border::MAX &&
         std::all_of(step.activations.begin(), step.activations.end(), [](const Activation& a) {
           return is_defined(a.function, DataType::f32) && !takes_operand(a.function);
         });
}

/// The elements from a tensor's lowest to its highest, without the axis `skipped` or any whose
/// stride is longer than that one's.
int64_t span_within(const Tensor& tensor, int skipped) {
  const auto length = [&](int axis) { return std::abs(int64_t{tensor.strides[axis]}); };
  int64_t span = 1;
  for (int axis = 0; axis < tensor.rank; ++axis) {
    if (axis != skipped && (skipped < 0 || length(axis) <= length(skipped)))
      span += (tensor.shape[axis] - 1) * length(axis);
  }
  return tensor.elements() == 0 ? 0 : span;
}

bool overlaps_itself(const Tensor& tensor) {
  for (int axis = 0; axis < tensor.rank; ++axis) {
    if (tensor.shape[axis] > 1 &&
        std::abs(int64_t{tensor.strides[axis]}) < span_within(tensor, axis))
      return true;
  }
  return false;
}

// Padding and broadcasts take no memory, so with them a few bytes could ask for days of work. A
// product of dense matrices never comes near this, nor does any single pass over a tensor.
bool has_memory_for_its_work(const Step& step) {
  int64_t span = 1 << 15;
  for_each_tensor(step, [&](const Tensor& own) { span = std::max(span, span_within(own, -1)); });
  return work_of(step) <= static_cast<double>(span << 16);
}

}  // namespace

double work_of(const Step& step) {
  using enum Op;
  const Tensor &x = step.inputs[0], &second = step.inputs[1], &y = step.output();
  int64_t terms = y.elements();
  if (step.op == matmul) terms *= x.shape[x.rank - 1];
  if (step.op == convolution || step.op == resample) terms *= std::max<int32_t>(second.shape[1], 1);
  if (step.op == transposed_convolution) terms += x.elements() * (y.shape[1] / step.groups);
  if (step.op >= rnn && step.op <= lstm) terms *= second.shape[0];
  if (step.op == weights_gradient) terms = second.elements() * y.shape[1];
  if (step.op == pool_gradient) terms = second.elements();
  auto work = static_cast<double>(terms);
  for (const WindowAxis& window : step.window) work *= std::max<int32_t>(window.size, 1);
  for_each_tensor(
      step, [&](const Tensor& own) { work = std::max(work, static_cast<double>(own.elements())); });
  return work;
}

bool is_defined(Function function, DataType type) {
  using enum Function;
  if (*fb::EnumNameFunction(function) == '\0') return false;
  if (function >= bit_and && function <= shift_right) return !is_floating(type);
  return is_floating(type) || takes_operand(function) || function == abs || function == negate ||
         function == sign || function == square || function == relu;
}

const char* broken_rule(const Step& step) {
  if (step.outputs.empty()) return "a step has an output";
  for (const Tensor& output : step.outputs) {
    if (output.storage == Storage::constant) return "constants are never written";
    if (overlaps_itself(output)) return "each element of an output has a place of its own";
  }
  if (!has_known_modes(step)) return "every mode is one that this release knows";
  if (has_quantized_tensor(step) && !takes_quantized_tensors(step))
    return "this op takes no quantized tensor";
  if (const Rule rule = op_rule(step)) return rule;
  if (!has_memory_for_its_work(step))
    return "a step does at most 2^16 operations for each element of memory";
  return epilogue_rule(step);
}

const char* broken_rule(const Tensor& tensor, uint64_t region_bytes) {
  if (tensor.type > DataType::MAX) return "the element type is one that this release knows";
  if (tensor.grid && (tensor.type != DataType::u8 || !is_valid(tensor.grid)))
    return "a quantized tensor is u8, with a positive scale";
  int64_t room = 1, lowest = 0, highest = 0;
  for (int axis = 0; axis < tensor.rank; ++axis) {
    const int64_t extent = std::max<int32_t>(tensor.shape[axis], 1);
    room *= extent;
    if (tensor.shape[axis] < 0 || room > max_elements) return "a tensor has 0 to 2^31 - 1 elements";
    (tensor.strides[axis] < 0 ? lowest : highest) += (extent - 1) * tensor.strides[axis];
    if (highest - lowest >= max_elements) return "a tensor reaches over less than 2^31 elements";
  }
  const uint64_t bytes = element_bytes(tensor.type);
  if (tensor.offset % bytes != 0) return "a tensor is aligned to its element size";
  const bool inside =
      tensor.offset <= region_bytes &&
      (tensor.elements() == 0 ||
       (static_cast<uint64_t>(-lowest) * bytes <= tensor.offset &&
        static_cast<uint64_t>(highest + 1) * bytes <= region_bytes - tensor.offset));
  return inside ? nullptr : "a tensor lies inside its region";
}

}  // namespace pipit
