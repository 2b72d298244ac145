#include "apps/compiler/train/forward.h"

#include "apps/compiler/graph/emit.h"
#include "apps/compiler/graph/refusal.h"
#include "apps/compiler/graph/views.h"

namespace pipit::compiler {
namespace {

/// Whether the node treats each index of axis 0 on its own, and leaves that axis first.
bool keeps_batch_first(const Node& node) {
  const Value &x = node.inputs[0], &y = node.output();
  if (node.outputs.size() > 1 || y.rank() == 0 || y.extent(0) != 1) return false;
  switch (node.kind) {
    case Kind::reshape: return true;
    case Kind::transpose: return node.permutation[0] == 0;
    case Kind::broadcast: return x.rank() == y.rank();
    case Kind::concat:
    case Kind::slice: return node.attributes.axis != 0;
    case Kind::step: break;
  }
  using enum Op;
  if (node.op == softmax || node.op == log_softmax || node.op == resample)
    return node.attributes.axis != 0;
  const bool has_own_weights = has_weights(node.op) && node.inputs[1].constant() == nullptr &&
                               (node.op != matmul || y.rank() == 2);
  constexpr std::array by_image{
      copy, cast,   elementwise, select,    convolution,  transposed_convolution,
      pool, matmul, reduce,      normalize, rms_normalize};
  return std::ranges::count(by_image, node.op) > 0 && !node.attributes.has_axis(0) &&
         !has_own_weights;
}

class Batcher {
 public:
  Batcher(int64_t batch, const std::map<const std::byte*, Value>& parameters)
      : batch_(batch), parameters_(parameters) {}

  void add(const Node& node) {
    require(keeps_batch_first(node),
            "node \"{}\" does not keep the batch as its first axis, so it cannot be trained",
            node.sources.empty() ? "" : node.sources[0]);
    const Shape shape = with_extent(node.output().shape(), 0, batch_);
    Node copy = node;
    copy.epilogue = {};
    copy.outputs = {new_output(node.output().type(), shape)};
    for (size_t index = 0; index < copy.inputs.size(); ++index) {
      const bool is_table =
          index > 0 && node.kind == Kind::step &&
          (node.op == Op::resample ||
           (has_weights(node.op) && (node.op != Op::matmul || shape.size() == 2)));
      copy.inputs[index] = operand_for(copy.inputs[index], !is_table);
    }
    Value result = node.is(Op::elementwise) ? copy.inputs[0] : emit(copy)[0];
    for (StageOf<Value> stage : node.epilogue) {
      if (stage.operand) stage.operand = operand_for(stage.operand, true);
      result =
          emit({{Op::elementwise, {}, {result}, {new_output(result.type(), shape)}, {stage}}})[0];
    }
    copies[node.output().identity()] = result;
  }

  std::map<const ValueInfo*, Value> copies;

 private:
  Value operand_for(const Value& value, bool has_batch) const {
    const Constant* const constant = value.constant();
    if (constant == nullptr) return copies.at(value.identity());
    const auto parameter = parameters_.find(constant->buffer.get());
    return broadcast(parameter != parameters_.end() ? parameter->second : value,
                     has_batch ? with_extent(value.shape(), 0, batch_) : value.shape());
  }

  int64_t batch_;
  const std::map<const std::byte*, Value>& parameters_;
};

}  // namespace

Value batched(const Graph& from, const Value& scores, Graph& to, int64_t batch,
              const std::map<const std::byte*, Value>& parameters) {
  const auto& [name, picture] = from.inputs.at(0);
  Batcher batcher(batch, parameters);
  to.inputs.push_back({name, batcher.copies[picture.identity()] = to.make_input(
                                 picture.type(), with_extent(picture.shape(), 0, batch))});
  for (const auto& node : from.nodes()) {
    if (batcher.copies.contains(scores.identity())) break;
    to.current_sources = node->sources;
    batcher.add(*node);
  }
  return batcher.copies.at(scores.identity());
}

}  // namespace pipit::compiler
