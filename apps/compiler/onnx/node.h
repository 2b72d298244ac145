#pragma once

#include <set>

#include "apps/compiler/graph/refusal.h"
#include "apps/compiler/onnx/model.h"
#include "apps/compiler/onnx/scope.h"

namespace onnx {
class GraphProto;
class NodeProto;
}  // namespace onnx

namespace pipit::compiler {

/// An ONNX node while it is imported. It notes what is read, so that an attribute or input that
/// would change the result cannot be passed over in silence.
class OnnxNode {
 public:
  OnnxNode(const onnx::NodeProto& proto, std::vector<Entry> inputs, const Scope& scope,
           const OnnxModel& model);

  std::string_view op_type() const { return op_type_; }
  int opset() const { return opset_; }
  std::string_view producer_name() const;
  int output_count() const;
  bool has_output(int index) const;

  int input_count() const { return static_cast<int>(inputs_.size()); }
  bool has_input(int index) const { return index < input_count() && inputs_[index].is_known(); }
  const Entry& entry(int index);
  Value input(int index);
  /// Null if the input is absent.
  Value optional_input(int index) { return has_input(index) ? input(index) : Value{}; }
  Values inputs();
  const Values& sequence(int index);

  /// Refuses an input that is not known at compile time.
  const Constant& constant(int index);
  int64_t constant_integer(int index);
  /// From the input, or from the attribute that it replaced in opset `since`.
  std::optional<std::vector<int64_t>> moved_integers(int index, std::string_view attribute,
                                                     int since);

  bool has(std::string_view name) const { return attributes_.contains(name); }
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {});
  bool flag(std::string_view name, bool fallback = false) {
    return integer(name, fallback ? 1 : 0) != 0;
  }
  float real(std::string_view name, std::optional<float> fallback = {});
  std::string text(std::string_view name, std::optional<std::string> fallback = {});
  std::vector<int64_t> integers(std::string_view name,
                                std::optional<std::vector<int64_t>> fallback = {});
  std::vector<float> reals(std::string_view name);
  std::vector<std::string> texts(std::string_view name);
  Constant tensor(std::string_view name);
  Constant sparse_tensor(std::string_view name);
  const onnx::GraphProto& graph(std::string_view name);
  /// The attribute as an axis of a tensor of `rank`.
  int axis(int rank, std::optional<int64_t> fallback = {}, std::string_view name = "axis");

  /// The value that the attribute's text is paired with; the first is the default.
  template <class T>
  T choice(std::string_view name, std::initializer_list<std::pair<std::string_view, T>> choices) {
    const std::string chosen = text(name, std::string(choices.begin()->first));
    for (const auto& [word, value] : choices) {
      if (word == chosen) return value;
    }
    refuse("{} \"{}\" is not supported", name, chosen);
  }

  /// For attributes that cannot change the result of inference.
  void ignore(std::initializer_list<std::string_view> names);
  void ignore_input(int index) { read_inputs_.insert(index); }
  /// Lets a quantized op go on as its float twin, which reads `values` in place of its own inputs.
  void become(std::string_view op_type, const Values& values);
  /// Hands every attribute to a function body.
  const AttributeMap& take_attributes();
  void refuse_unread() const;

  /// Gives the outputs' ONNX types where they do not follow the first real input's.
  void declare_type(DataType type) { declared_type_ = type; }
  Entry as_entry(const Value& output) const;

 private:
  void refuse_unread_inputs() const;
  const onnx::AttributeProto* find(std::string_view name, int type, bool is_optional);

  const onnx::NodeProto& proto_;
  const OnnxModel& model_;
  std::string_view op_type_;
  int opset_;
  std::vector<Entry> inputs_;
  AttributeMap attributes_;
  std::set<std::string, std::less<>> read_attributes_;
  std::set<int> read_inputs_;
  std::optional<DataType> declared_type_;
};

/// Refuses an axis outside [-rank, rank), and counts a negative one from the end.
int resolve_axis(int64_t axis, int rank);
/// Also refuses an axis that is given twice.
Axes resolve_axes(const std::vector<int64_t>& axes, int rank);

}  // namespace pipit::compiler
