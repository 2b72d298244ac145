// RNN, GRU and LSTM without peepholes or a gate limit. One time of a sequence is a short list of
// the library's own products and epilogues, on rows in scratch.
#include "kernels/simd/kernel_of.h"
#include "kernels/simd/planes.h"

namespace pipit::simd {
namespace {

using R = Recurrent;
using enum Function;

class Cells : public Planned {
 public:
  Cells(const Step& step, const DeviceContext& context)
      : Planned(context),
        step_(step),
        units_(step.output().shape[2]),
        gates_(step.inputs[R::gates].shape[2]) {
    bool suits = step.gate_limit <= 0 && step.inputs[R::weights].storage == Storage::constant &&
                 !has_peepholes(step);
    for_each_tensor(step, [&](const Tensor& tensor) { suits &= tensor.type != DataType::f16; });
    if (!suits) return;
    offer = {
        .fit = Fit::preferred,
        .scratch_bytes = sizeof(float) * threads * scratch_size(),
        .packed_bytes = sizeof(float) * (packed_size(first_gates()) + packed_size(last_gate())),
        .packed_format =
            format_of(routines, step.inputs[R::weights], static_cast<int32_t>(step.op))};
  }

  void pack(DeviceContext& /*context*/) const {
    for (const Range gates : {first_gates(), last_gate()}) {
      for_each_panel(gates, [&](Range columns, float* panel) {
        pack_panel(routines, step_.inputs[R::weights], {}, columns, 1, panel);
      });
    }
  }

  bool has_valid_data() const {
    for (int32_t batch = 0; batch < step_.output().shape[1]; ++batch) {
      if (length_of(batch) < 0 || length_of(batch) > step_.output().shape[0]) return false;
    }
    return true;
  }

  void run(std::byte* scratch, DeviceContext& context) const {
    share_out(context, step_.output().shape[1], step_.output().elements() * gates_,
              [&](Range range, int task) {
                for (auto batch = static_cast<int32_t>(range.first); batch < range.end; ++batch)
                  run_sequence(batch, floats_of(scratch) + task * scratch_size());
              });
  }

 private:
  /// `given` has the input's share of the gates. `kept` is an LSTM's cell, or a GRU's last bias.
  struct Rows {
    float *given, *gates, *hidden, *kept;
  };

  /// Stages on `from`, or on its product with the weights of some `gates`.
  struct Move {
    float* from = nullptr;
    Range gates;
    Epilogue epilogue;
    int count = 0;
  };
  using Moves = InlineList<Move, 6>;
  using Stages = std::initializer_list<Epilogue::Later>;

  static bool has_peepholes(const Step& step) {
    if (step.op != Op::lstm) return false;
    const Tensor& peepholes = step.inputs[R::extra];
    return peepholes.storage != Storage::constant || peepholes.type != DataType::f32 ||
           peepholes.varies_along(0) || *floats_of(peepholes) != 0;
  }

  /// A GRU's last gate depends on the others, so it has a product of its own.
  Range first_gates() const { return {0, step_.op == Op::gru ? gates_ - units_ : gates_}; }
  Range last_gate() const { return {first_gates().end, gates_}; }
  int64_t packed_size(Range gates) const { return align_up(gates.size(), routines.lanes) * units_; }
  int64_t scratch_size() const { return align_up(2 * (int64_t{gates_} + units_)); }
  int64_t length_of(int32_t batch) const {
    const Tensor& lengths = step_.inputs[R::lengths];
    return reinterpret_cast<const int64_t*>(lengths.data)[lengths.offset_of({batch})];
  }

  template <class Visit>
  void for_each_panel(Range gates, const Visit& visit) const {
    float* const start = packed + (gates.first > 0 ? packed_size(first_gates()) : 0);
    for (int64_t first = gates.first; first < gates.end; first += routines.panel)
      visit(Range{first, std::min(first + routines.panel, gates.end)},
            start + (first - gates.first) * units_);
  }

  void read(const Tensor& tensor, const Dims& index, float* row) const {
    const int last = tensor.rank - 1;
    routines.copy(floats_of(tensor) + tensor.offset_of(index), row,
                  {{1, 1, tensor.shape[last]}, {0, 0, tensor.strides[last]}, {0, 0, 1}});
  }
  void write(const float* row, const Tensor& tensor, const Dims& index) const {
    routines.copy(row, floats_of(tensor) + tensor.offset_of(index),
                  {{1, 1, units_}, {0, 0, 1}, {0, 0, tensor.strides[tensor.rank - 1]}});
  }

  Moves moves_on(const Rows& rows) const {
    Moves moves;
    const auto map = [&](float* from, Stages stages, float* to, int width = 1) {
      Move move{from, {}, {{to}}, width * units_};
      for (const Epilogue::Later& stage : stages) move.epilogue.rest.push_back(stage);
      moves.push_back(move);
    };
    const auto project = [&](float* from, Range gates, const float* bias) {
      moves.push_back({from, gates, {{rows.gates + gates.first}, bias}});
    };
    const auto with = [](Function function, float* row) {
      return Epilogue::Later{{function}, false, {row}};
    };
    const auto gate = [&](ptrdiff_t index) { return rows.gates + index * units_; };
    const auto& [open, squash, release] = step_.activations.items;

    project(rows.hidden, first_gates(), rows.given);
    if (step_.op == Op::rnn) {
      map(gate(0), {{open}}, rows.hidden);
    } else if (step_.op == Op::lstm) {
      float *const admit = gate(0), *const emit = gate(1), *const keep = gate(2),
                   *const fresh = gate(3);
      map(admit, {{open}}, admit, 3);
      map(fresh, {{squash}, with(multiply, admit)}, fresh);
      map(rows.kept, {with(multiply, keep), with(add, fresh)}, rows.kept);
      map(rows.kept, {{release}, with(multiply, emit)}, rows.hidden);
    } else {
      float *const keep = gate(0), *const reset = gate(1), *const fresh = gate(2),
                   *const given = rows.given + last_gate().first;
      map(keep, {{open}}, keep, 2);
      if (step_.reset_after_product) {
        project(rows.hidden, last_gate(), rows.kept);
        map(fresh, {with(multiply, reset), with(add, given), {squash}}, fresh);
      } else {
        map(reset, {with(multiply, rows.hidden)}, reset);
        project(reset, last_gate(), rows.kept);
        map(fresh, {with(add, given), {squash}}, fresh);
      }
      map(rows.hidden, {with(subtract, fresh), with(multiply, keep), with(add, fresh)},
          rows.hidden);
    }
    return moves;
  }

  void make(const Move& move) const {
    if (move.count > 0) routines.finish(move.epilogue, {0, 0, 1, move.count}, {move.from});
    for_each_panel(move.gates, [&](Range columns, const float* panel) {
      routines.multiply({.data = move.from, .depth = units_}, panel, move.epilogue,
                        {0, columns.first - move.gates.first, 1, static_cast<int>(columns.size())},
                        {});
    });
  }

  void run_sequence(int32_t batch, float* memory) const {
    float* const hidden = memory + 2 * ptrdiff_t{gates_};
    const Rows rows{memory, memory + gates_, hidden, hidden + units_};
    read(step_.inputs[R::hidden], {batch}, hidden);
    if (step_.op == Op::lstm) read(step_.inputs[R::cell], {batch}, rows.kept);
    if (step_.op == Op::gru) read(step_.inputs[R::extra], {}, rows.kept);
    const Moves moves = moves_on(rows);
    // It was in range before the run, but a damaged plan can lay an output over it.
    const auto length =
        static_cast<int32_t>(std::clamp<int64_t>(length_of(batch), 0, step_.output().shape[0]));
    for (int32_t time = 0; time < length; ++time) {
      read(step_.inputs[R::gates], {time, batch}, rows.given);
      for (const Move& move : moves) make(move);
      write(hidden, step_.output(), {time, batch});
    }
    write(hidden, step_.outputs[R::last_hidden], {batch});
    if (step_.op == Op::lstm) write(rows.kept, step_.outputs[R::last_cell], {batch});
    std::fill_n(hidden, units_, 0.0F);
    for (int32_t time = length; time < step_.output().shape[0]; ++time)
      write(hidden, step_.output(), {time, batch});
  }

  Step step_;
  /// `gates_` counts the units of all gates.
  int32_t units_, gates_;
};

}  // namespace

constinit const Kernel pipit_simd_rnn = kernel_of<Cells>(Op::rnn, "rows");
constinit const Kernel pipit_simd_gru = kernel_of<Cells>(Op::gru, "rows");
constinit const Kernel pipit_simd_lstm = kernel_of<Cells>(Op::lstm, "rows");

}  // namespace pipit::simd
