#include "apps/compiler/onnx/walker.h"

#include "apps/compiler/onnx/limits.h"
#include "apps/compiler/onnx/ops/table.h"
#include "apps/compiler/onnx/standard_functions.h"

namespace pipit::compiler {
namespace {

bool is_default_domain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

std::string qualified_op(const onnx::NodeProto& proto) {
  return is_default_domain(proto.domain()) ? proto.op_type()
                                           : proto.domain() + "." + proto.op_type();
}

std::string name_of(const onnx::NodeProto& proto, const Scope& scope) {
  if (!scope.caller.empty()) return scope.caller;
  return proto.name().empty() && proto.output_size() > 0 ? proto.output(0) : proto.name();
}

bool is_same(const google::protobuf::MessageLite& a, const google::protobuf::MessageLite& b) {
  return a.SerializeAsString() == b.SerializeAsString();
}

template <class Tensor>
void add_initializer(const std::string& name, const Tensor& tensor, Scope& scope) {
  const auto [entry, is_new] = scope.initializers.try_emplace(name, &tensor);
  if (is_new || scope.withheld.contains(name)) return;
  if (!std::visit([&](const auto* first) { return is_same(*first, tensor); }, entry->second))
    scope.withheld[name] = fmt::format("two initializers are named \"{}\"", name);
}

Refusal unsupported(const onnx::NodeProto& proto, const std::vector<Entry>& inputs,
                    const Scope& scope) {
  const std::string op = qualified_op(proto);
  std::string cuts;
  for (int index = 0; index < proto.input_size() && scope.depth == 0; ++index) {
    // NonMaxSuppression's boxes and scores are worth naming even when an earlier problem hides
    // them.
    const bool is_computed = inputs[index].value && inputs[index].value.constant() == nullptr;
    if (op == "NonMaxSuppression" ? index < 2 : is_computed)
      cuts += " --output " + shell_word(proto.input(index));
  }
  const bool shape_needs_data =
      op == "NonMaxSuppression" || op == "NonZero" || op == "Compress" || op == "Unique";
  return Refusal(
      op + (shape_needs_data ? " gives a shape that depends on data" : " is not supported"),
      cuts.empty() ? "" : "cut the graph before it:" + cuts);
}

/// Nothing for a domain of the model's own functions, or of ops that are refused one by one.
std::optional<int> newest_opset_of(const std::string& domain) {
  if (is_default_domain(domain)) return newest_opset;
  return domain == "com.microsoft" ? 1 : newest_defined_opset(domain);
}

void check_opset(const onnx::OperatorSetIdProto& opset) {
  const std::optional<int> newest = newest_opset_of(opset.domain());
  if (!newest || (opset.version() >= 1 && opset.version() <= *newest)) return;
  const std::string domain = is_default_domain(opset.domain()) ? "" : " of " + opset.domain();
  refuse("opset {0}{1} is not supported; export the model with opset {2}{1} or lower",
         opset.version(), domain, *newest);
}

}  // namespace

Walker::Walker(const OnnxModel& model, Graph& graph, ProblemList& problems,
               std::vector<NamedTensor>& tensors)
    : model_(model), graph_(graph), problems_(problems), tensors_(tensors) {
  for (const onnx::FunctionProto& function : model.proto().functions()) {
    const auto [entry, is_new] = functions_.try_emplace(
        {function.domain(), function.name(), function.overload()}, &function);
    require(is_new || is_same(function, *entry->second), "two functions are named \"{}\"",
            function.name());
  }
}

void Walker::walk(const NodeList& nodes, const std::vector<std::string>& wanted, Scope& scope) {
  require_within("the nesting of functions and branches", scope.depth, max_nesting);
  // Functions that call each other twice can double a graph with every level.
  nodes_walked_ += nodes.size();
  require_within("with functions inlined, the number of nodes so far", nodes_walked_, max_nodes);
  for (const onnx::NodeProto* node : needed_nodes(nodes, wanted)) import_node(*node, scope);
}

Entry Walker::look_up(const std::string& name, Scope& scope) {
  for (Scope* home = &scope; home != nullptr; home = home->parent) {
    if (const auto found = home->entries.find(name); found != home->entries.end())
      return found->second;
    if (const auto found = home->withheld.find(name); found != home->withheld.end())
      throw Refusal(found->second);
    if (const auto found = home->initializers.find(name); found != home->initializers.end()) {
      const auto read = [&](const auto* tensor) { return Value(model_.read(*tensor)); };
      return home->entries[name] = Entry::of(std::visit(read, found->second));
    }
  }
  refuse("the model has no tensor \"{}\"", name);
}

void Walker::import_node(const onnx::NodeProto& proto, Scope& scope) {
  const std::string name = name_of(proto, scope);
  Entries results(proto.output_size());
  try {
    for (const std::string& output : proto.output()) {
      require(output.empty() ||
                  !(scope.entries.contains(output) || scope.initializers.contains(output)),
              "a node makes tensor \"{}\", which is an input or an initializer", output);
    }
    require_within("the number of a node's inputs or outputs",
                   std::max(proto.input_size(), proto.output_size()), max_list_length);
    results = compute(proto, scope, name);
    count_operands(proto, results);
  } catch (const PastLimit& refusal) {
    problems_.add(refusal, name);
    problems_.raise();
  } catch (const Refusal& refusal) {
    problems_.add(refusal, name);
  }
  for (int index = 0; index < proto.output_size(); ++index) {
    const std::string& output = proto.output(index);
    if (output.empty()) continue;
    if (index >= std::ssize(results)) {
      scope.withheld[output] =
          fmt::format("{}: output {} is not supported", qualified_op(proto), index);
      continue;
    }
    scope.entries[output] = results[index];
    const Value& value = results[index].value;
    if (!value || scope.depth > 0) continue;
    if (value->name.empty()) value->name = output;
    tensors_.push_back({output, name, value});
  }
}

void Walker::count_operands(const onnx::NodeProto& proto, const Entries& results) {
  size_t lowered = 0;
  for (const Entry& result : results) lowered += result.sequence ? result.sequence->size() : 0;
  while (nodes_lowered_ < graph_.nodes().size())
    lowered += graph_.nodes()[nodes_lowered_++]->inputs.size();
  operands_ += std::max<size_t>(proto.input_size() + proto.output_size(), lowered);
  require_within("the number of lowered nodes so far", nodes_lowered_, max_lowered_nodes);
  require_within("the number of operands so far", operands_, max_operands);
}

const onnx::FunctionProto* Walker::local_function(const onnx::NodeProto& proto) const {
  const auto found = functions_.find({proto.domain(), proto.op_type(), proto.overload()});
  return found == functions_.end() ? nullptr : found->second;
}

Walker::Entries Walker::compute(const onnx::NodeProto& proto, Scope& scope,
                                const std::string& name) {
  Entries inputs;
  bool has_unknown_input = false;
  for (const std::string& input : proto.input()) {
    const bool is_absent = input.empty() || scope.is_absent(input);
    inputs.push_back(is_absent ? Entry{} : look_up(input, scope));
    has_unknown_input |= !is_absent && !inputs.back().is_known();
  }
  const std::string op = qualified_op(proto);
  const onnx::FunctionProto* function = local_function(proto);
  const OpImporter* importer = find_importer(op);
  if (function == nullptr && importer == nullptr && op != "If" &&
      !has_standard_function(op, scope.opset)) {
    throw unsupported(proto, inputs, scope);
  }
  if (has_unknown_input) return Entries(proto.output_size());

  graph_.current_sources = {name};
  const Scope inner{.opset = scope.opset, .caller = name, .depth = scope.depth + 1};
  try {
    OnnxNode node(proto, inputs, scope, model_);
    if (function != nullptr) return call(*function, node, proto, inner);
    if (op == "If") return take_branch(node, scope);
    if (importer == nullptr) {
      const AttributeMap& given = node.take_attributes();
      return call(standard_function(proto, given, inputs, scope.opset), node, proto, inner);
    }
    Entries results = (*importer)(node);
    node.refuse_unread();
    return results;
  } catch (const PastLimit&) {
    throw;
  } catch (const Refusal& refusal) {
    throw Refusal(op + ": " + refusal.what(), refusal.remedy());
  }
}

Walker::Entries Walker::results_of(const NodeList& nodes, const std::vector<std::string>& names,
                                   Scope& scope) {
  walk(nodes, names, scope);
  Entries results;
  for (const std::string& name : names)
    results.push_back(name.empty() ? Entry{} : look_up(name, scope));
  return results;
}

Walker::Entries Walker::take_branch(OnnxNode& node, Scope& scope) {
  const onnx::GraphProto& branch =
      node.graph(node.constant_integer(0) != 0 ? "then_branch" : "else_branch");
  Scope inner{&scope, scope.opset, scope.arguments, scope.caller, scope.depth + 1};
  add_initializers(branch, inner);
  std::vector<std::string> names;
  std::ranges::transform(branch.output(), std::back_inserter(names), &onnx::ValueInfoProto::name);
  return results_of(branch.node(), names, inner);
}

Walker::Entries Walker::call(const onnx::FunctionProto& function, OnnxNode& node,
                             const onnx::NodeProto& proto, Scope inner) {
  FoldingBudget::spend(static_cast<double>(function.ByteSizeLong()));
  AttributeMap arguments = node.take_attributes();
  for (const onnx::AttributeProto& fallback : function.attribute_proto())
    arguments.emplace(fallback.name(), &fallback);
  inner.arguments = &arguments;
  inner.opset = default_opset(function.opset_import(), inner.opset);
  require(node.input_count() <= function.input_size(), "it takes at most {} inputs",
          function.input_size());
  for (int index = 0; index < function.input_size(); ++index) {
    const std::string& name = function.input(index);
    require(!inner.entries.contains(name) && !inner.absent.contains(name),
            "two of its inputs are named \"{}\"", name);
    if (node.has_input(index)) {
      inner.entries[name] = node.entry(index);
    } else {
      inner.absent.insert(name);
    }
  }
  std::vector<std::string> names;
  for (int index = 0; index < std::min(proto.output_size(), function.output_size()); ++index) {
    names.push_back(proto.output(index).empty() ? "" : function.output(index));
  }
  return results_of(function.node(), names, inner);
}

void add_initializers(const onnx::GraphProto& graph, Scope& scope) {
  for (const onnx::TensorProto& tensor : graph.initializer())
    add_initializer(tensor.name(), tensor, scope);
  for (const onnx::SparseTensorProto& tensor : graph.sparse_initializer())
    add_initializer(tensor.values().name(), tensor, scope);
}

int default_opset(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports,
                  int fallback) {
  int highest = 0;
  for (const onnx::OperatorSetIdProto& opset : imports) {
    check_opset(opset);
    if (is_default_domain(opset.domain()))
      highest = std::max(highest, static_cast<int>(opset.version()));
  }
  return highest > 0 ? highest : fallback;
}

}  // namespace pipit::compiler
