// The compiler's graph. Values have logical shapes only: where their elements lie is decided last.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "apps/compiler/graph/constant.h"
#include "schema/step.h"

namespace pipit::compiler {

class Graph;
struct Node;
struct ValueInfo;

struct Quantization {
  float scale = 1;
  int32_t zero_point = 0;

  bool operator==(const Quantization&) const = default;
};

/// An f32 value that equals some integers when they are read with a scale and a zero point.
struct Reading {
  Quantization of;
  std::shared_ptr<ValueInfo> real;
};

struct ValueInfo {
  DataType type = DataType::f32;
  Shape shape;
  /// A constant belongs to no graph, and has no producer. Nor does a graph input have one.
  std::optional<Constant> constant;
  Graph* graph = nullptr;
  const Node* producer = nullptr;
  /// Never too low, and exact after Graph::prune.
  int uses = 0;
  /// The ONNX tensor that it equals, if any.
  std::string name;
  std::optional<Quantization> quantization;
  /// The grid that all of an f32 value's elements are known to lie on, if any.
  Grid grid;
  /// Lets the importer pass over the integers of a quantized graph, which are then pruned.
  Reading reading;
};

/// A handle to a tensor that, once made, never changes its meaning. It may be null.
class Value {
 public:
  Value() = default;
  explicit Value(ValueInfo info) : info_(std::make_shared<ValueInfo>(std::move(info))) {}
  explicit Value(const Constant& constant)
      : Value(ValueInfo{constant.type, constant.layout.shape, constant}) {}

  /// The reading of integers under `quantization`, or null if none is known.
  Value reading(Quantization quantization) const {
    Value real;
    if (info_->reading.of == quantization) real.info_ = info_->reading.real;
    return real;
  }
  void set_reading(Quantization quantization, const Value& real) const {
    info_->reading = {quantization, real.info_};
  }

  explicit operator bool() const { return info_ != nullptr; }
  ValueInfo* operator->() const { return info_.get(); }
  ValueInfo* identity() const { return info_.get(); }
  bool operator==(const Value&) const = default;

  DataType type() const { return info_->type; }
  const Shape& shape() const { return info_->shape; }
  int rank() const { return static_cast<int>(shape().size()); }
  /// A negative axis counts from the end.
  int64_t extent(int axis) const;
  int64_t elements() const { return element_count(shape()); }
  /// Null unless the value is known at compile time.
  const Constant* constant() const { return info_->constant ? &*info_->constant : nullptr; }
  /// Whether one node alone reads it, so that fusing its producer there repeats no work.
  bool is_private() const { return info_->uses == 1; }

 private:
  std::shared_ptr<ValueInfo> info_;
};

using Values = std::vector<Value>;

/// A stage of an epilogue, with its operand as the graph or the schedule names it.
template <class Operand>
struct StageOf : Activation {
  Operand operand{};
  bool swapped = false;
};

/// A step's op and operands, as the graph or the schedule names them.
template <class Operand>
struct Computation {
  Op op = Op::copy;
  Attributes attributes;
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
  std::vector<StageOf<Operand>> epilogue;
  /// The ONNX nodes whose work it does.
  std::vector<std::string> sources;

  /// The inputs and the epilogue's operands.
  std::vector<Operand> operands() const {
    std::vector<Operand> all = inputs;
    for (const auto& stage : epilogue) {
      if (takes_operand(stage.function)) all.push_back(stage.operand);
    }
    return all;
  }

  template <class ToTensor>
  Step as_step(ToTensor to_tensor) const {
    Step step{attributes, op};
    for (const Operand& input : inputs) step.inputs.push_back(to_tensor(input));
    for (const Operand& output : outputs) step.outputs.push_back(to_tensor(output));
    for (const auto& stage : epilogue) {
      const Tensor operand = takes_operand(stage.function) ? to_tensor(stage.operand) : Tensor{};
      step.epilogue.push_back({stage, stage.swapped, operand});
    }
    return step;
  }
};

enum class Kind { step, concat, reshape, transpose, slice, broadcast };

struct Node : Computation<Value> {
  Kind kind = Kind::step;
  Axes permutation;
  /// Of a slice along `attributes.axis`, which is also the axis of a concat.
  int64_t start = 0;
  int64_t stride = 1;
  /// Later nodes have higher numbers.
  int64_t serial = 0;

  const Value& output() const { return outputs[0]; }
  bool is(Op which) const { return kind == Kind::step && op == which; }
  bool is_view() const { return kind >= Kind::reshape; }

  /// For a view: where its output lies if its input lies at `input`. Empty if it needs a copy.
  std::optional<Layout> view_of(const Layout& input) const;
};

/// The producer of `value` if that is a node of this kind, or else null.
const Node* made_by(const Value& value, Kind kind);
const Node* made_by(const Value& value, Op op);

struct Port {
  std::string name;
  Value value;
};

/// A graph input that holds what `next` was at the end of the previous run.
struct State {
  Port input;
  Value next;
};

/// Gives what replaces output 0 of a node, or null to keep the node. It builds new values and
/// changes none, so no rule can damage a tensor that something else still reads.
using Rule = std::function<Value(const Node& node)>;

class Graph {
 public:
  Graph() = default;
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() = default;

  Value make_input(DataType type, const Shape& shape);

  /// Takes a node whose outputs are new values. `sources` defaults to the current ones.
  void append(Node node);

  /// Applies `rule` to each node in turn, and prunes.
  void rewrite(const Rule& rule);

  /// Drops the nodes that no output needs, and counts uses.
  void prune();

  /// In an order that can run.
  const std::vector<std::unique_ptr<Node>>& nodes() const { return nodes_; }

  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<State> states;
  /// The inputs that were fixed at compile time.
  std::vector<Port> fixed_inputs;
  /// Given to new nodes.
  std::vector<std::string> current_sources;

 private:
  void for_each_result(const std::function<void(Value&)>& visit);

  std::vector<std::unique_ptr<Node>> nodes_;
  int64_t next_serial_ = 0;
};

/// Within a rule: records that the nodes about to be made also do the work of `node`.
void absorb(const Node& node);

}  // namespace pipit::compiler
