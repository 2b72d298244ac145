#pragma once

#include "kernels/scalar/products.h"

namespace pipit::scalar {

/// One direction of an RNN, GRU or LSTM, with gates in ONNX's order. An item is one sequence of the
/// batch. The input's share of every gate arrives already multiplied out, with its bias.
struct RecurrentCell {
  static constexpr bool uses_team = true;
  static constexpr Dims domain(const Step& step) { return {1, step.output().shape[1], 1}; }
  static constexpr size_t scratch_bytes(const Step& step) {
    return sizeof(float) * rows * step.output().shape[1] * step.output().shape[2];
  }

  template <class Memory, class Team>
  PIPIT_SCALAR static bool run(const Step& step, const Item<Team>& item) {
    const int32_t batch = item.index[1], steps = step.output().shape[0];
    const int32_t units = step.output().shape[2];
    const int64_t length = load_at<Plain<int64_t>>(step.inputs[R::lengths], {batch});
    if (length < 0 || length > steps) return false;
    float* const memory = reinterpret_cast<float*>(item.scratch) + size_t{rows} * batch * units;
    Sequence<Memory> sequence{step, batch, units, memory, memory + units, memory + units + units};
    const auto for_each_unit = [&](auto visit) {
      for (int32_t unit = item.team.member(); unit < units; unit += item.team.size()) visit(unit);
      item.team.sync();
    };

    for_each_unit([&](int32_t unit) { sequence.start(unit); });
    for (int32_t time = 0; time < length; ++time) {
      if (step.op == Op::gru && !step.reset_after_product) {
        for_each_unit([&](int32_t unit) { sequence.reset(time, unit); });
      }
      for_each_unit([&](int32_t unit) { sequence.advance(time, unit); });
      float* const spent = sequence.hidden;
      sequence.hidden = sequence.next;
      sequence.next = spent;
    }
    for_each_unit([&](int32_t unit) { sequence.end(static_cast<int32_t>(length), unit); });
    return true;
  }

 private:
  using R = Recurrent;
  static constexpr int rows = 3;

  template <class Memory>
  struct Sequence {
    const Step& step;
    int32_t batch;
    int32_t units;
    float* hidden;
    float* next;
    /// The LSTM's cell, or the GRU's hidden state after its reset gate.
    float* carry;

    PIPIT_SCALAR float input(R::Input which, const Dims& index) const {
      return load_at<Memory>(step.inputs[which], index);
    }

    PIPIT_SCALAR float product(int gate, int32_t unit, const float* state) const {
      const Tensor& weights = step.inputs[R::weights];
      const int32_t row = (gate * units + unit) * weights.strides[0];
      const int32_t stride = weights.strides[1];
      return static_cast<float>(sum_terms<typename Memory::Sum>(
          units, [&](int32_t i) { return state[i] * Memory::load(weights, row + i * stride); }));
    }

    PIPIT_SCALAR float activate(int activation, int32_t time, int gate, int32_t unit,
                                float recurrent) const {
      float x = input(R::gates, {time, batch, gate * units + unit}) + recurrent;
      if (step.gate_limit > 0) x = clamp(x, -step.gate_limit, step.gate_limit);
      return apply(step.activations[activation], x);
    }

    PIPIT_SCALAR float plain_gate(int32_t time, int gate, int32_t unit, float extra = 0) const {
      return activate(0, time, gate, unit, product(gate, unit, hidden) + extra);
    }

    PIPIT_SCALAR void start(int32_t unit) const {
      hidden[unit] = input(R::hidden, {batch, unit});
      if (step.op == Op::lstm) carry[unit] = input(R::cell, {batch, unit});
    }

    PIPIT_SCALAR void reset(int32_t time, int32_t unit) const {
      carry[unit] = plain_gate(time, 1, unit) * hidden[unit];
    }

    PIPIT_SCALAR float gru(int32_t time, int32_t unit) const {
      const float bias = input(R::extra, {unit}), keep = plain_gate(time, 0, unit);
      const float recurrent = step.reset_after_product
                                  ? plain_gate(time, 1, unit) * (product(2, unit, hidden) + bias)
                                  : product(2, unit, carry) + bias;
      return (1 - keep) * activate(1, time, 2, unit, recurrent) + keep * hidden[unit];
    }

    PIPIT_SCALAR float lstm(int32_t time, int32_t unit) const {
      float& cell = carry[unit];
      const auto gate = [&](int which) {
        return plain_gate(time, which, unit, input(R::extra, {which * units + unit}) * cell);
      };
      const float admit = gate(0), keep = gate(2);
      cell = keep * cell + admit * activate(1, time, 3, unit, product(3, unit, hidden));
      return gate(1) * apply(step.activations[2], cell);
    }

    PIPIT_SCALAR void advance(int32_t time, int32_t unit) const {
      if (step.op == Op::rnn) next[unit] = plain_gate(time, 0, unit);
      if (step.op == Op::gru) next[unit] = gru(time, unit);
      if (step.op == Op::lstm) next[unit] = lstm(time, unit);
      store_at<Memory>(step.output(), {time, batch, unit}, next[unit]);
    }

    PIPIT_SCALAR void end(int32_t length, int32_t unit) const {
      for (int32_t time = length; time < step.output().shape[0]; ++time) {
        store_at<Memory>(step.output(), {time, batch, unit}, 0);
      }
      store_at<Memory>(step.outputs[R::last_hidden], {batch, unit}, hidden[unit]);
      if (step.op == Op::lstm)
        store_at<Memory>(step.outputs[R::last_cell], {batch, unit}, carry[unit]);
    }
  };
};

}  // namespace pipit::scalar
