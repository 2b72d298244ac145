#pragma once

#include "apps/compiler/onnx/import.h"
#include "apps/compiler/onnx/needed_nodes.h"
#include "apps/compiler/onnx/node.h"
#include "apps/compiler/onnx/problems.h"

namespace pipit::compiler {

/// Imports lists of nodes, and the branches and functions inside them. After a problem it goes on,
/// with the node's outputs unknown, to find the others.
class Walker {
 public:
  Walker(const OnnxModel& model, Graph& graph, ProblemList& problems,
         std::vector<NamedTensor>& tensors);

  /// Imports the nodes that the `wanted` names need.
  void walk(const NodeList& nodes, const std::vector<std::string>& wanted, Scope& scope);

  Entry look_up(const std::string& name, Scope& scope);

 private:
  using Entries = std::vector<Entry>;

  void import_node(const onnx::NodeProto& proto, Scope& scope);
  void count_operands(const onnx::NodeProto& proto, const Entries& results);
  Entries compute(const onnx::NodeProto& proto, Scope& scope, const std::string& name);
  Entries take_branch(OnnxNode& node, Scope& scope);
  Entries call(const onnx::FunctionProto& function, OnnxNode& node, const onnx::NodeProto& proto,
               Scope inner);
  Entries results_of(const NodeList& nodes, const std::vector<std::string>& names, Scope& scope);
  const onnx::FunctionProto* local_function(const onnx::NodeProto& proto) const;

  const OnnxModel& model_;
  Graph& graph_;
  ProblemList& problems_;
  std::vector<NamedTensor>& tensors_;
  std::map<std::array<std::string_view, 3>, const onnx::FunctionProto*> functions_;
  int64_t nodes_walked_ = 0;
  size_t nodes_lowered_ = 0;
  size_t operands_ = 0;
};

void add_initializers(const onnx::GraphProto& graph, Scope& scope);

/// The highest version of the default domain among `imports`, or else `fallback`. Refuses a
/// version of any domain that is newer than the importer knows.
int default_opset(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports,
                  int fallback);

}  // namespace pipit::compiler
