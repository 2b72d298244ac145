#pragma once

#include <map>
#include <set>
#include <unordered_map>
#include <variant>

#include "apps/compiler/graph/graph.h"

namespace onnx {
class AttributeProto;
class SparseTensorProto;
class TensorProto;
}  // namespace onnx

namespace pipit::compiler {

/// What an ONNX name stands for: a tensor, a sequence of tensors, or neither after a problem.
struct Entry {
  Value value;
  /// As ONNX has it. Tensors of f16 and bf16 are computed in f32.
  DataType declared_type = DataType::f32;
  std::shared_ptr<const Values> sequence;

  /// Widens a value of f16 or bf16.
  static Entry of(const Value& value);

  bool is_known() const { return value || sequence; }
};

using AttributeMap = std::map<std::string, const onnx::AttributeProto*, std::less<>>;

/// The names that the nodes of a graph, a branch or a function body see.
struct Scope {
  using Initializer = std::variant<const onnx::TensorProto*, const onnx::SparseTensorProto*>;

  /// Of a branch.
  Scope* parent = nullptr;
  /// Of the default domain.
  int opset = 0;
  /// Of the node that called the function.
  const AttributeMap* arguments = nullptr;
  /// The node that the user knows this scope's work by, inside a function.
  std::string caller;
  int depth = 0;

  std::unordered_map<std::string, Entry> entries;
  /// Read on first use.
  std::unordered_map<std::string, Initializer> initializers;
  /// Names that cannot be had, with the reason: no problem unless something reads them.
  std::unordered_map<std::string, std::string> withheld;
  /// The optional inputs of a function that its caller left out.
  std::set<std::string> absent;

  bool is_absent(const std::string& name) const {
    return absent.contains(name) || (parent != nullptr && parent->is_absent(name));
  }
};

}  // namespace pipit::compiler
