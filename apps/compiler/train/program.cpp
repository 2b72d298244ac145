#include "apps/compiler/train/program.h"

#include "apps/compiler/graph/arithmetic.h"
#include "apps/compiler/graph/emit.h"
#include "apps/compiler/graph/layers.h"
#include "apps/compiler/graph/refusal.h"
#include "apps/compiler/graph/views.h"
#include "apps/compiler/passes/passes.h"
#include "apps/compiler/train/forward.h"
#include "apps/compiler/train/gradients.h"

namespace pipit::compiler {
namespace {

constexpr double momentum = 0.9;

struct Parameter {
  /// Row-major, and with `order` the order of the layer's axes in it.
  Constant stored;
  Axes order;
};

bool is_layer(const Node& node) {
  return node.kind == Kind::step && has_weights(node.op) && node.inputs[1].constant() != nullptr;
}

/// Gives the layers from the first one that learns on their own weights and biases.
class Separator {
 public:
  Separator(const Graph& graph, const std::string& first_node) {
    bool has_started = first_node.empty();
    for (const auto& node : graph.nodes()) {
      has_started |= std::ranges::count(node->sources, first_node) > 0;
      if (has_started && is_layer(*node)) layers_.push_back(node.get());
    }
    require(has_started, "--train: no step runs a node \"{}\"; `pipit inspect` lists them",
            first_node);
    require(!layers_.empty(), "--train finds no convolution or matrix product with weights");
  }

  Value separate(const Node& node) {
    if (next_ == layers_.size() || &node != layers_[next_]) return {};
    const bool is_last = ++next_ == layers_.size(), is_matmul = node.is(Op::matmul);
    const int rank = node.output().rank(), axis = is_matmul ? rank - 1 : 1;
    Node own = clone(node);
    // As assign_layouts wants them, so that it keeps these very buffers.
    Axes order = is_matmul ? axis_range(0, rank) : channels_last(rank);
    if (is_matmul) std::swap(order[rank - 2], order[rank - 1]);
    Layout weights = node.inputs[1].constant()->layout;
    for (int batch = 0; is_matmul && batch < rank - 2; ++batch) {
      if (!weights.varies_along(batch)) weights.shape[batch] = 1;
    }
    own.inputs[1] =
        broadcast(add(node.inputs[1].constant()->viewed(weights), order), node.inputs[1].shape());

    const auto is_bias = [&](const StageOf<Value>& stage) {
      return stage.function == Function::add && stage.operand.constant() != nullptr &&
             stage.operand.constant()->as_tensor().varies_only_along(axis);
    };
    // New classes need one in the last layer.
    if (is_last && own.epilogue.empty())
      own.epilogue = {
          {{Function::add}, broadcast(scalar_of(0, DataType::f32), node.output().shape())}};
    if (!own.epilogue.empty() && is_bias(own.epilogue[0])) {
      Value& bias = own.epilogue[0].operand;
      Layout channels = bias.constant()->layout;
      channels.shape = with_extent(Shape(rank, 1), axis, bias.extent(axis));
      bias = broadcast(add(bias.constant()->viewed(channels), axis_range(0, rank)), bias.shape());
    }
    return emit(own)[0];
  }

  std::vector<Parameter> parameters;

 private:
  Value add(const Constant& values, const Axes& order) {
    const Constant turned = values.viewed(values.layout.transposed(order));
    const Parameter& parameter =
        parameters.emplace_back(Constant::of(turned.values<float>(), turned.layout.shape), order);
    return transpose(Value(parameter.stored), inverse(order));
  }

  std::vector<const Node*> layers_;
  size_t next_ = 0;
};

/// The output, or what a last softmax makes it from.
Value scores_of(const Graph& graph) {
  require(graph.inputs.size() == 1 && graph.outputs.size() == 1 &&
              graph.inputs[0].value.rank() > 0 && graph.inputs[0].value.extent(0) == 1,
          "--train takes a model of one input with a batch of 1, and one output");
  const Value output = graph.outputs[0].value;
  require(output.type() == DataType::f32 && output.rank() > 1 &&
              output.elements() == std::ranges::max(output.shape()) && output.elements() > 1,
          "--train takes a classifier, whose output is one f32 score for each class, and this one "
          "gives {}",
          output.shape());
  Value value = output;
  while (made_by(value, Kind::reshape) != nullptr) value = value->producer->inputs[0];
  const bool is_normalised =
      made_by(value, Op::softmax) != nullptr || made_by(value, Op::log_softmax) != nullptr;
  return is_normalised ? value->producer->inputs[0] : output;
}

/// Adds the inputs and outputs that training.cpp knows, and returns the gradient of the scores.
Value add_loss(Graph& graph, const Value& scores) {
  const int64_t batch = scores.extent(0), count = scores.elements() / batch;
  graph.current_sources = {"loss"};
  const Value classes =
      graph.inputs.emplace_back("classes", graph.make_input(DataType::i32, {batch})).value;
  graph.inputs.push_back({"learning_rate", graph.make_input(DataType::f32, {1})});
  const Value rows = reshape(scores, {batch, count}), right = unsqueeze(classes, 1);
  const Value shifted = rows - reduce(rows, {1}, Reduction::maximum),
              powers = apply(Function::exp, shifted), totals = reduce(powers, {1}, Reduction::sum);
  const Value losses = apply(Function::log, totals) - gather(shifted, {1}, {right});
  graph.outputs = {{"loss", reshape(reduce(losses, {0}, Reduction::mean), {1})}, {"scores", rows}};
  const Value wanted =
      apply(Function::equal, cast(right, DataType::f32), cast(iota(count), DataType::f32));
  return reshape((powers / totals - wanted) / static_cast<double>(batch), scores.shape());
}

/// Each update reads the state that it writes as its input 0, and is the last to read it.
void add_updates(Graph& graph, const Values& gradients) {
  graph.current_sources = {"update"};
  const Value rate = graph.inputs.back().value;
  for (size_t index = 0; const Value& gradient : gradients) {
    const Shape& shape = gradient.shape();
    const Value speed = graph.make_input(DataType::f32, shape);
    const Value next =
        emit({{Op::elementwise,
               {},
               {speed},
               {new_output(DataType::f32, shape)},
               {{{Function::multiply}, broadcast(scalar_of(momentum, DataType::f32), shape)},
                {{Function::add}, gradient}}}})[0];
    graph.states.push_back({{"momentum", speed}, next});
    State& parameter = graph.states[index++];
    parameter.next = parameter.input.value - next * rate;
  }
}

void update_in_place(Schedule& schedule) {
  std::erase_if(schedule.steps, [&](const ScheduledStep& step) {
    const PlacedTensor &from = schedule.tensors[step.inputs[0]],
                       &to = schedule.tensors[step.outputs[0]];
    if (step.op != Op::copy || schedule.buffers[to.buffer].role != Role::state ||
        !from.layout.walks_like(to.layout))
      return false;
    schedule.merge_buffers(from.buffer, to.buffer);
    return true;
  });
}

}  // namespace

Schedule add_training(Graph& graph, const TrainingOptions& options) {
  scores_of(graph);
  Separator separator(graph, options.first_node);
  graph.rewrite([&](const Node& node) { return separator.separate(node); });

  Graph step;
  Values parameters;
  std::map<const std::byte*, Value> by_buffer;
  for (const auto& [stored, order] : separator.parameters) {
    const Value& value =
        parameters.emplace_back(step.make_input(DataType::f32, stored.layout.shape));
    step.states.push_back({{"parameter", value}, value});
    by_buffer[stored.buffer.get()] = transpose(value, inverse(order));
  }
  const Value scores = batched(graph, scores_of(graph), step, options.batch, by_buffer);
  const Value scores_gradient = add_loss(step, scores);

  // The gradients are outputs while they are fused, which their updates must not be.
  const auto ports = std::ssize(step.outputs);
  for (const Value& gradient : gradients_of(step, parameters, scores, scores_gradient)) {
    require(static_cast<bool>(gradient), "--train: the scores do not depend on every layer");
    step.outputs.push_back({"", gradient});
  }
  step.prune();
  fuse_epilogues(step);
  Values gradients;
  for (const Port& port : std::span(step.outputs).subspan(ports)) gradients.push_back(port.value);
  step.outputs.resize(ports);
  add_updates(step, gradients);
  step.prune();

  Schedule schedule = assign_layouts(step);
  update_in_place(schedule);
  elide_copies(schedule);
  work_in_place(schedule);
  plan_arena(schedule);
  schedule.device = Device::training;
  for (const Parameter& parameter : separator.parameters)
    schedule.parameters.push_back(parameter.stored);
  return schedule;
}

}  // namespace pipit::compiler
