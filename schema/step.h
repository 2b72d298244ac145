#pragma once

#include "schema/tensor.h"

namespace pipit {

using fb::Border;
using fb::Function;
using fb::Interpolation;
using fb::Op;
using fb::Reduction;

inline constexpr int max_inputs = 8;
inline constexpr int max_outputs = 3;
inline constexpr int max_stages = 6;
inline constexpr int max_spatial_rank = 3;
inline constexpr int max_group_steps = 12;

/// A list with its room inside it, since the library never allocates.
template <class T, int Capacity>
struct InlineList {
  static constexpr int capacity = Capacity;
  int32_t count = 0;
  std::array<T, Capacity> items{};

  constexpr int size() const { return count; }
  constexpr bool empty() const { return count == 0; }
  constexpr T& operator[](int index) { return items[index]; }
  constexpr const T& operator[](int index) const { return items[index]; }
  constexpr T* begin() { return items.data(); }
  constexpr T* end() { return items.data() + count; }
  constexpr const T* begin() const { return items.data(); }
  constexpr const T* end() const { return items.data() + count; }
  constexpr void push_back(const T& item) { items[count++] = item; }
};

constexpr bool takes_operand(Function function) { return function >= Function::add; }

struct Activation {
  Function function = Function::abs;
  float alpha = 0;
  float beta = 0;
};

constexpr Activation rounding_to(Grid grid) {
  return {Function::quantize, grid.scale, static_cast<float>(grid.zero_point)};
}

/// The grid that a stage leaves its results on, if any.
constexpr Grid grid_of(const Activation& stage) {
  return stage.function == Function::quantize ? Grid{stage.alpha, static_cast<int32_t>(stage.beta)}
                                              : Grid{};
}

struct Stage : Activation {
  bool swapped = false;
  /// Has the output's shape, with strides of 0 where it is broadcast.
  Tensor operand;
};

struct WindowAxis {
  int32_t size = 1;
  int32_t stride = 1;
  int32_t dilation = 1;
  int32_t pad_begin = 0;
  int32_t pad_end = 0;

  constexpr bool is_pointwise() const {
    return size == 1 && stride == 1 && pad_begin == 0 && pad_end == 0;
  }
  constexpr int64_t span() const { return int64_t{size - 1} * dilation + 1; }

  /// How many windows fit an input of `extent`.
  constexpr int64_t positions(int64_t extent) const {
    const int64_t room = extent + pad_begin + pad_end - span();
    return room < 0 ? 0 : room / stride + 1;
  }
};

/// The fields of pipit.fbs's Step that are not operands. Each op reads a few of them.
struct Attributes {
  InlineList<WindowAxis, max_spatial_rank> window;
  int32_t groups = 1;
  int32_t axis = 0;
  uint32_t axes = 0;
  Reduction reduction = Reduction::sum;
  bool count_padding = false;
  float epsilon = 0;
  Interpolation interpolation = Interpolation::nearest;
  Border border = Border::zeros;
  bool align_corners = false;
  InlineList<Activation, 3> activations;
  float gate_limit = 0;
  bool reset_after_product = false;
  bool may_use_bf16 = false;

  constexpr bool has_axis(int index) const { return ((axes >> index) & 1U) != 0; }
};

/// One op with its operands resolved. The epilogue applies to output 0 before it is stored.
struct Step : Attributes {
  Op op = Op::copy;
  /// Whether it is a convolution whose rounding errors grow through very many later ones. An
  /// instance sets it before it chooses a kernel.
  bool is_sensitive = false;
  InlineList<Tensor, max_inputs> inputs;
  InlineList<Tensor, max_outputs> outputs;
  InlineList<Stage, max_stages> epilogue;
  /// Of input 0, in a step with an Int8Form.
  Grid int8_grid;

  constexpr const Tensor& output() const { return outputs[0]; }
};

/// Calls `visit` on every tensor that `step` reads or writes.
template <class AnyStep, class Visit>
constexpr void for_each_tensor(AnyStep& step, Visit visit) {
  for (auto& tensor : step.inputs) visit(tensor);
  for (auto& tensor : step.outputs) visit(tensor);
  for (auto& stage : step.epilogue) {
    if (takes_operand(stage.function)) visit(stage.operand);
  }
}

constexpr bool takes_epilogue(Op op) {
  return op == Op::elementwise || op == Op::convolution || op == Op::transposed_convolution ||
         op == Op::matmul || op == Op::normalize || op == Op::rms_normalize;
}

/// Whether input 1 holds weights that a kernel may pack.
constexpr bool has_weights(Op op) {
  return op == Op::convolution || op == Op::transposed_convolution || op == Op::matmul;
}

/// Up to this many products of bytes, a sum fits 32 bits.
inline constexpr int most_exact_depth = 32768;

/// Whether its weights are i8, with their scales in input 2, which is shaped as the output.
constexpr bool has_scaled_weights(const Step& step) {
  return has_weights(step.op) && step.inputs.size() == 3;
}

/// The further inputs of a GPU's convolution that may run in int8. They need not be read.
struct Int8Form {
  enum Input { weights = 2, offsets, scales, end };
  /// The offsets and scales join the epilogue.
  static constexpr int most_stages = max_stages - 2;
};

constexpr bool has_int8_form(const Step& step) {
  return step.op == Op::convolution && step.inputs.size() == Int8Form::end;
}

constexpr Step without_int8_form(Step step) {
  if (has_int8_form(step)) step.inputs.count = Int8Form::weights;
  return step;
}

constexpr bool has_quantized_tensor(const Step& step) {
  bool found = false;
  for_each_tensor(step, [&](const Tensor& tensor) { found |= static_cast<bool>(tensor.grid); });
  return found;
}

/// The operands of rnn, gru and lstm.
struct Recurrent {
  enum Input { gates, weights, lengths, hidden, extra, cell };
  enum Output { sequence, last_hidden, last_cell };

  static constexpr int gate_count(Op op) {
    if (op == Op::rnn) return 1;
    return op == Op::gru ? 3 : 4;
  }
};

}  // namespace pipit
