#include "apps/compiler/onnx/import.h"

#include "apps/compiler/graph/arithmetic.h"
#include "apps/compiler/onnx/inputs.h"
#include "apps/compiler/onnx/walker.h"

namespace pipit::compiler {
namespace {

std::vector<std::string> output_names(const onnx::GraphProto& proto, const ImportOptions& options) {
  std::vector<std::string> names = options.outputs;
  if (names.empty())
    std::ranges::transform(proto.output(), std::back_inserter(names), &onnx::ValueInfoProto::name);
  for (const StateLink& link : options.states) {
    if (std::ranges::count(names, link.output) == 0) names.push_back(link.output);
  }
  require(!names.empty(), "the model has no output");
  return names;
}

/// `declared` is null for a tensor that the user cuts at.
Value output_value(const std::string& name, const Entry& entry,
                   const onnx::ValueInfoProto* declared) {
  require(!entry.sequence, "output \"{}\" is a sequence, which is not supported", name);
  DataType type = entry.declared_type;
  if (declared != nullptr) {
    require(!declared->type().has_optional_type(),
            "output \"{}\" is optional, which is not supported", name);
    if (const int onnx_type = declared->type().tensor_type().elem_type(); onnx_type != 0)
      type = from_onnx_type(onnx_type);
  }
  require(
      type == entry.value.type() || (entry.value.type() == DataType::f32 && type < DataType::f64),
      "output \"{}\" is declared {}, but the graph computes {}", name, fb::EnumNameDataType(type),
      fb::EnumNameDataType(entry.value.type()));
  return cast(entry.value, type);
}

void link_states(Graph& graph, const ImportOptions& options) {
  for (State& state : graph.states) {
    const StateLink& link = *std::ranges::find(options.states, state.input.name, &StateLink::input);
    state.next = std::ranges::find(graph.outputs, link.output, &Port::name)->value;
    const Value& input = state.input.value;
    require(state.next.type() == input.type() && state.next.shape() == input.shape(),
            R"(--state: output "{}" is {} {}, but input "{}" is {} {})", link.output,
            fb::EnumNameDataType(state.next.type()), state.next.shape(), link.input,
            fb::EnumNameDataType(input.type()), input.shape());
  }
}

}  // namespace

Imported import_model(const OnnxModel& model, const ImportOptions& options, Graph& graph) {
  const onnx::GraphProto& proto = model.proto().graph();
  FoldingBudget::add_source("", model.proto().ByteSizeLong());
  Imported imported;
  ProblemList problems;
  Walker walker(model, graph, problems, imported.tensors);
  Scope scope{.opset = default_opset(model.proto().opset_import(), newest_opset)};
  add_initializers(proto, scope);
  import_inputs(model, options, graph, scope, problems, imported.notes);

  const std::vector<std::string> names = output_names(proto, options);
  walker.walk(proto.node(), names, scope);
  std::unordered_map<std::string_view, const onnx::ValueInfoProto*> declarations;
  for (const onnx::ValueInfoProto& output : proto.output()) declarations[output.name()] = &output;
  for (const std::string& name : names) {
    try {
      const Entry entry = walker.look_up(name, scope);
      if (entry.is_known())
        graph.outputs.push_back({name, output_value(name, entry, declarations[name])});
    } catch (const Refusal& refusal) {
      problems.add(refusal);
    }
  }
  problems.raise();
  link_states(graph, options);
  return imported;
}

}  // namespace pipit::compiler
