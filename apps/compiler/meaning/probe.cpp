#include "apps/compiler/meaning/probe.h"

#include <random>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "apps/compiler/graph/emit.h"
#include "apps/compiler/graph/refusal.h"
#include "apps/compiler/results.h"

namespace pipit::compiler {
namespace {

/// A stand-in's elements are `centre`, plus uniform noise of up to `spread` either way.
struct Round {
  float centre, spread;
};

/// The first one gives ProbedOutput::at_rest.
constexpr std::array<Round, 6> rounds{{{0, 0}, {1e12F, 0}, {-1e12F, 0}, {0, 12}, {0, 12}, {0, 3}}};

/// Whether `value` is a softmax, perhaps rearranged, rounded, scaled or added to another.
bool is_softmax(const Value& value) {
  const Node* node = value->producer;
  for (int depth = 0; depth < 8 && node != nullptr; ++depth) {
    if (!node->is_view() && !node->is(Op::elementwise) && !node->is(Op::cast)) break;
    node = node->inputs[0]->producer;
  }
  return node != nullptr && node->is(Op::softmax);
}

/// Weights that follow a softmax only take a weighted mean, as in YOLO's boxes, and so are run.
bool is_layer(const Node& node) {
  return node.is(Op::rnn) || node.is(Op::gru) || node.is(Op::lstm) ||
         (node.kind == Kind::step && has_weights(node.op) && !is_softmax(node.inputs[0]));
}

/// Whether it adds or multiplies by one number for each channel, as a bias or a batch norm does.
bool is_per_channel(const Node& node) {
  const auto is_affine = [](const StageOf<Value>& stage) {
    if (stage.function != Function::add && stage.function != Function::multiply) return false;
    const Constant* const operand = stage.operand.constant();
    if (operand == nullptr) return false;
    const auto varies = [&](int axis) { return operand->layout.varies_along(axis); };
    return std::ranges::count_if(axis_range(0, operand->layout.rank()), varies) <= 1;
  };
  return node.is(Op::elementwise) && std::ranges::all_of(node.epilogue, is_affine);
}

/// The layers, with their biases and scales.
std::unordered_set<const Node*> layers_in(const Graph& graph) {
  std::unordered_set<const Node*> layers;
  for (const auto& node : graph.nodes()) {
    if (is_layer(*node) || (is_per_channel(*node) && layers.contains(node->inputs[0]->producer)))
      layers.insert(node.get());
  }
  return layers;
}

/// The nodes between the last layers and the outputs, in an order that can run.
std::vector<const Node*> tail_of(const Graph& graph) {
  std::unordered_set<const ValueInfo*> needed;
  for (const Port& output : graph.outputs) needed.insert(output.value.identity());
  const auto is_needed = [&](const Value& value) { return needed.contains(value.identity()); };
  const std::unordered_set<const Node*> layers = layers_in(graph);
  std::vector<const Node*> tail;
  for (const auto& node : std::views::reverse(graph.nodes())) {
    if (layers.contains(node.get()) || std::ranges::none_of(node->outputs, is_needed)) continue;
    tail.push_back(node.get());
    for (const Value& operand : node->operands()) needed.insert(operand.identity());
  }
  std::ranges::reverse(tail);
  return tail;
}

/// One run of the tail, by folding its nodes as constants.
class TailRun {
 public:
  TailRun(Round round, std::mt19937& random) : round_(round), random_(random) {}

  void fold(const Node& node) {
    Node copy = clone(node);
    for (Value& input : copy.inputs) input = take(input);
    for (auto& stage : copy.epilogue) stage.operand = take(stage.operand);
    try {
      for (size_t index = 0; const Value& output : emit(copy)) {
        const Value& original = node.outputs[index++];
        known_[original.identity()] = {output, original->uses};
      }
    } catch (const Refusal&) {  // NOLINT(bugprone-empty-catch)
      // A stand-in may be no valid index, for one. The node's outputs then get stand-ins too.
    }
  }

  /// The constant for `value`, which is forgotten after its last use.
  Value take(const Value& value) {
    if (!value || value.constant() != nullptr) return value;
    Known& known = known_[value.identity()];
    if (!known.value) known = {stand_in_for(value), value->uses};
    return --known.uses_left > 0 ? known.value : std::exchange(known.value, {});
  }

 private:
  struct Known {
    Value value;
    int uses_left = 0;
  };

  Value stand_in_for(const Value& value) {
    // Integers would wrap around, so they get the ends of a byte's range.
    const float limit = is_floating(value.type()) ? INFINITY : 127;
    const float centre = std::clamp(round_.centre, -limit, limit);
    std::vector<float> numbers(value.elements(), centre);
    std::uniform_real_distribution<float> noise(-round_.spread, round_.spread);
    if (round_.spread > 0) std::ranges::generate(numbers, [&] { return noise(random_); });
    return Value(Constant::of(numbers, value.shape()).converted(value.type()));
  }

  Round round_;
  std::mt19937& random_;
  std::unordered_map<const ValueInfo*, Known> known_;
};

}  // namespace

void Range::add(float value) {
  if (!std::isnan(value))
    add({.low = value, .high = value, .is_whole = value == std::floor(value)});
}

void Range::add(const Range& other) {
  low = std::min(low, other.low);
  high = std::max(high, other.high);
  is_whole &= other.is_whole;
}

std::vector<ProbedOutput> probe(const Graph& graph) {
  const std::vector<const Node*> tail = tail_of(graph);
  std::vector<ProbedOutput> probed(graph.outputs.size());
  std::mt19937 random(1);
  for (const Round& round : rounds) {
    TailRun run(round, random);
    for (const Node* node : tail) run.fold(*node);
    for (size_t index = 0; index < probed.size(); ++index) {
      const Constant result = run.take(graph.outputs[index].value).constant()->in_row_major();
      pipit_tensor tensor = tensor_of(graph.outputs[index]);
      tensor.data = result.bytes().data();
      const std::vector<double> values = real_values(tensor);
      auto& [ranges, at_rest] = probed[index];
      ranges.resize(values.size());
      for (size_t at = 0; at < values.size(); ++at) ranges[at].add(static_cast<float>(values[at]));
      if (&round == rounds.data()) at_rest.assign(values.begin(), values.end());
    }
  }
  return probed;
}

}  // namespace pipit::compiler
