// RNN, GRU and LSTM. Each direction is one matrix product over all of time, then the cell.
#include "apps/compiler/graph/emit.h"
#include "apps/compiler/onnx/ops/table.h"

namespace pipit::compiler {
namespace {

class RecurrentImporter {
 public:
  RecurrentImporter(OnnxNode& node, Op op)
      : node_(node),
        op_(op),
        is_batch_first_(node.flag("layout")),
        x_(time_first(node.input(0))),
        units_(node.input(2).extent(2)),
        gates_(Recurrent::gate_count(op) * units_) {
    require(x_.rank() == 3 && x_.type() == DataType::f32, "it takes f32 [time, batch, features]");
    require(node.integer("hidden_size", units_) == units_,
            "hidden_size does not match the weights");
    require(!node.flag("input_forget"), "input_forget is not supported");
    if (node.opset() < 7) node.ignore({"output_sequence"});
  }

  Values import() {
    const auto reversals = node_.choice<std::vector<bool>>(
        "direction", {{"forward", {false}}, {"reverse", {true}}, {"bidirectional", {false, true}}});
    const int directions = static_cast<int>(reversals.size());
    require(node_.input(weights).extent(0) == directions,
            "the weights are for {} directions, not {}", node_.input(weights).extent(0),
            directions);
    const std::vector<Activation> activations = read_activations(directions);
    const size_t each = activations.size() / directions;
    std::vector<Values> parts(op_ == Op::lstm ? 3 : 2);
    for (int direction = 0; direction < directions; ++direction) {
      const Values outputs = run(direction, reversals[direction],
                                 std::span(activations).subspan(direction * each, each));
      for (size_t i = 0; i < parts.size(); ++i)
        parts[i].push_back(unsqueeze(outputs[i], i == 0 ? 1 : 0));
    }
    Values outputs{concat(parts[0], 1)};
    if (is_batch_first_) outputs[0] = transpose(outputs[0], {2, 0, 1, 3});
    for (size_t i = 1; i < parts.size(); ++i) outputs.push_back(time_first(concat(parts[i], 0)));
    return outputs;
  }

 private:
  enum Input { weights = 1, recurrence, biases, lengths, first_hidden, first_cell, peepholes };

  Value time_first(const Value& x) const { return is_batch_first_ ? swap_axes(x, 0, 1) : x; }

  std::vector<Activation> read_activations(int directions) {
    std::vector<std::string> usual{"Sigmoid", "Tanh"}, names = node_.texts("activations");
    if (op_ == Op::rnn) usual = {"Tanh"};
    if (op_ == Op::lstm) usual.emplace_back("Tanh");
    const size_t count = usual.size() * directions;
    for (size_t i = names.empty() ? 0 : count; i < count; ++i)
      names.push_back(usual[i % usual.size()]);
    require(names.size() >= count, "it takes {} activations", count);
    // Each list is used up by the activations that have such a parameter, in their order.
    std::array lists{node_.reals("activation_alpha"), node_.reals("activation_beta")};
    const auto parameter = [&](int which, float fallback) {
      if (lists[which].empty()) return fallback;
      const float first = lists[which].front();
      lists[which].erase(lists[which].begin());
      return first;
    };
    std::vector<Activation> activations;
    for (size_t i = 0; i < count; ++i) activations.push_back(named_activation(names[i], parameter));
    return activations;
  }

  /// One direction's part of an optional input, which is zeros if absent.
  Value part(Input input, int direction, const Shape& shape) {
    if (!node_.has_input(input)) return broadcast(scalar_of(0, DataType::f32), shape);
    const bool is_state = input == first_hidden || input == first_cell;
    Value found =
        pick(is_state ? time_first(node_.input(input)) : node_.input(input), 0, direction);
    require(found.shape() == shape, "input {} is {} for one direction, not {}",
            static_cast<int>(input), found.shape(), shape);
    return found;
  }

  Value reversed(const Value& sequences) {
    return node_.has_input(lengths) ? reverse_sequences(sequences, node_.input(lengths), 0, 1)
                                    : flip(sequences, 0);
  }

  Values run(int direction, bool is_reverse, std::span<const Activation> activations) {
    const int64_t time = x_.extent(0), batch = x_.extent(1);
    const Value both_biases = part(biases, direction, {2 * gates_});
    Value recurrent_bias = slice(both_biases, 0, gates_, gates_), extra;
    if (op_ == Op::gru) {
      // The reset gate may scale the last gate's recurrent bias, so the cell adds that itself.
      extra = slice(recurrent_bias, 0, 2 * units_, units_);
      recurrent_bias =
          pad(slice(recurrent_bias, 0, 0, 2 * units_), 0, 0, units_, scalar_of(0, DataType::f32));
    }
    const Value projection = swap_axes(pick(node_.input(weights), 0, direction), 0, 1);
    const Value gates =
        matmul(x_, projection) + (slice(both_biases, 0, 0, gates_) + recurrent_bias);

    Node cell{{.op = op_}};
    cell.attributes.gate_limit = node_.real("clip", 0);
    cell.attributes.reset_after_product = op_ == Op::gru && node_.flag("linear_before_reset");
    for (const Activation& activation : activations)
      cell.attributes.activations.push_back(activation);
    cell.inputs = {is_reverse ? reversed(gates) : gates,
                   pick(node_.input(recurrence), 0, direction),
                   node_.has_input(lengths) ? cast(node_.input(lengths), DataType::i64)
                                            : broadcast(integers({time}), {batch}),
                   part(first_hidden, direction, {batch, units_})};
    cell.outputs = {new_output(DataType::f32, {time, batch, units_}),
                    new_output(DataType::f32, {batch, units_})};
    if (op_ == Op::gru) cell.inputs.push_back(extra);
    if (op_ == Op::lstm) {
      cell.inputs.insert(cell.inputs.end(), {part(peepholes, direction, {3 * units_}),
                                             part(first_cell, direction, {batch, units_})});
      cell.outputs.push_back(new_output(DataType::f32, {batch, units_}));
    }
    Values outputs = emit(cell);
    if (is_reverse) outputs[0] = reversed(outputs[0]);
    return outputs;
  }

  OnnxNode& node_;
  Op op_;
  bool is_batch_first_;
  Value x_;
  int64_t units_;
  int64_t gates_;
};

}  // namespace

void add_recurrent_ops(OpTable& table) {
  for (const auto& [name, op] : {std::pair{"RNN", Op::rnn}, {"GRU", Op::gru}, {"LSTM", Op::lstm}}) {
    table.add(name, [op](OnnxNode& node) { return RecurrentImporter(node, op).import(); });
  }
}

}  // namespace pipit::compiler
