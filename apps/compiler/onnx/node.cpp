#include "apps/compiler/onnx/node.h"

#include <onnx/onnx_pb.h>

#include "apps/compiler/graph/budget.h"
#include "apps/compiler/onnx/problems.h"

namespace pipit::compiler {

namespace {

using Attribute = onnx::AttributeProto;

/// The names of the graph inputs that `value` is computed from.
std::set<std::string> inputs_behind(const Value& value) {
  std::set<std::string> names;
  std::set<const Node*> seen;
  for (Values pending{value}; !pending.empty();) {
    const Value next = pending.back();
    pending.pop_back();
    if (next->producer == nullptr) {
      if (next.constant() == nullptr) names.insert(next->name);
    } else if (seen.insert(next->producer).second) {
      std::ranges::copy(next->producer->operands(), std::back_inserter(pending));
    }
  }
  return names;
}

}  // namespace

OnnxNode::OnnxNode(const onnx::NodeProto& proto, std::vector<Entry> inputs, const Scope& scope,
                   const OnnxModel& model)
    : proto_(proto),
      model_(model),
      op_type_(proto.op_type()),
      opset_(scope.opset),
      inputs_(std::move(inputs)) {
  for (const Attribute& attribute : proto.attribute()) {
    require(!has(attribute.name()), "attribute {} is given twice", attribute.name());
    if (attribute.ref_attr_name().empty()) {
      attributes_[attribute.name()] = &attribute;
    } else if (scope.arguments != nullptr && scope.arguments->contains(attribute.ref_attr_name())) {
      attributes_[attribute.name()] = scope.arguments->at(attribute.ref_attr_name());
    }
  }
}

std::string_view OnnxNode::producer_name() const { return model_.proto().producer_name(); }

int OnnxNode::output_count() const { return proto_.output_size(); }

bool OnnxNode::has_output(int index) const {
  return index < output_count() && !proto_.output(index).empty();
}

const Entry& OnnxNode::entry(int index) {
  require(has_input(index), "input {} is missing", index);
  read_inputs_.insert(index);
  return inputs_[index];
}

Value OnnxNode::input(int index) {
  require(static_cast<bool>(entry(index).value),
          "input {} is a sequence, which is not supported here", index);
  return entry(index).value;
}

Values OnnxNode::inputs() {
  Values all;
  for (int index = 0; index < std::max(input_count(), 1); ++index) all.push_back(input(index));
  return all;
}

const Values& OnnxNode::sequence(int index) {
  const auto& items = entry(index).sequence;
  if (!items) refuse("input {} is no sequence", index);
  return *items;
}

const Constant& OnnxNode::constant(int index) {
  if (const Constant* known = input(index).constant()) {
    // A broadcast or a list that many nodes read is small, but not what is made of it.
    FoldingBudget::spend_on_table(input(index).elements());
    return *known;
  }
  std::string flags;
  for (const std::string& name : inputs_behind(input(index)))
    flags += " --constant " + shell_word(name) + "=VALUE";
  throw Refusal(fmt::format("input {} must be known at compile time", index),
                "fix the inputs that it depends on:" + flags);
}

int64_t OnnxNode::constant_integer(int index) {
  const auto numbers = constant(index).values<int64_t>();
  require(numbers.size() == 1, "input {} must be one number", index);
  return numbers[0];
}

std::optional<std::vector<int64_t>> OnnxNode::moved_integers(int index, std::string_view attribute,
                                                             int since) {
  if (opset_ < since) return has(attribute) ? std::optional(integers(attribute)) : std::nullopt;
  return has_input(index) ? std::optional(constant(index).values<int64_t>()) : std::nullopt;
}

const Attribute* OnnxNode::find(std::string_view name, int type, bool is_optional) {
  const auto found = attributes_.find(name);
  if (found == attributes_.end()) {
    require(is_optional, "attribute {} is missing", name);
    return nullptr;
  }
  require(found->second->type() == type, "attribute {} has the wrong type", name);
  read_attributes_.emplace(name);
  return found->second;
}

int64_t OnnxNode::integer(std::string_view name, std::optional<int64_t> fallback) {
  const Attribute* found = find(name, Attribute::INT, fallback.has_value());
  return found != nullptr ? found->i() : fallback.value_or(0);
}

float OnnxNode::real(std::string_view name, std::optional<float> fallback) {
  const Attribute* found = find(name, Attribute::FLOAT, fallback.has_value());
  return found != nullptr ? found->f() : fallback.value_or(0);
}

std::string OnnxNode::text(std::string_view name, std::optional<std::string> fallback) {
  const Attribute* found = find(name, Attribute::STRING, fallback.has_value());
  return found != nullptr ? found->s() : std::move(fallback).value_or("");
}

std::vector<int64_t> OnnxNode::integers(std::string_view name,
                                        std::optional<std::vector<int64_t>> fallback) {
  const Attribute* found = find(name, Attribute::INTS, fallback.has_value());
  if (found == nullptr) return std::move(fallback).value_or(Shape{});
  return {found->ints().begin(), found->ints().end()};
}

std::vector<float> OnnxNode::reals(std::string_view name) {
  const Attribute* found = find(name, Attribute::FLOATS, true);
  if (found == nullptr) return {};
  return {found->floats().begin(), found->floats().end()};
}

std::vector<std::string> OnnxNode::texts(std::string_view name) {
  const Attribute* found = find(name, Attribute::STRINGS, true);
  if (found == nullptr) return {};
  return {found->strings().begin(), found->strings().end()};
}

Constant OnnxNode::tensor(std::string_view name) {
  return model_.read(find(name, Attribute::TENSOR, false)->t());
}

Constant OnnxNode::sparse_tensor(std::string_view name) {
  return model_.read(find(name, Attribute::SPARSE_TENSOR, false)->sparse_tensor());
}

const onnx::GraphProto& OnnxNode::graph(std::string_view name) {
  return find(name, Attribute::GRAPH, false)->g();
}

int OnnxNode::axis(int rank, std::optional<int64_t> fallback, std::string_view name) {
  return resolve_axis(integer(name, fallback), rank);
}

void OnnxNode::ignore(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) read_attributes_.emplace(name);
}

void OnnxNode::become(std::string_view op_type, const Values& values) {
  op_type_ = op_type;
  refuse_unread_inputs();
  read_inputs_.clear();
  inputs_.clear();
  for (const Value& value : values) inputs_.push_back(value ? Entry::of(value) : Entry{});
}

const AttributeMap& OnnxNode::take_attributes() {
  for (const auto& [name, attribute] : attributes_) read_attributes_.insert(name);
  return attributes_;
}

void OnnxNode::refuse_unread() const {
  for (const auto& [name, attribute] : attributes_) {
    require(read_attributes_.contains(name), "attribute {} is not supported", name);
  }
  refuse_unread_inputs();
}

void OnnxNode::refuse_unread_inputs() const {
  for (int index = 0; index < input_count(); ++index) {
    require(!has_input(index) || read_inputs_.contains(index), "input {} is not supported", index);
  }
}

Entry OnnxNode::as_entry(const Value& output) const {
  if (!output) return {};
  Entry result = Entry::of(output);
  if (output.type() != DataType::f32) return result;
  const auto first_real = std::ranges::find_if(inputs_, [](const Entry& input) {
    return input.value && input.value.type() == DataType::f32;
  });
  result.declared_type = declared_type_.value_or(
      first_real != inputs_.end() ? first_real->declared_type : DataType::f32);
  return result;
}

int resolve_axis(int64_t axis, int rank) {
  require(axis >= -rank && axis < rank, "axis {} is out of range for rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Axes resolve_axes(const std::vector<int64_t>& axes, int rank) {
  require(axes.size() <= max_rank, "{} axes are given, and the limit is {}", axes.size(), max_rank);
  Axes result;
  for (const int64_t axis : axes) {
    result.push_back(resolve_axis(axis, rank));
    require(std::ranges::count(result, result.back()) == 1, "axes {} repeat one", axes);
  }
  return result;
}

}  // namespace pipit::compiler
