#include "apps/compiler/onnx/standard_functions.h"

#include <onnx/defs/schema.h>

#include "apps/compiler/graph/refusal.h"
#include "apps/compiler/onnx/model.h"

namespace pipit::compiler {

std::optional<int> newest_defined_opset(const std::string& domain) {
  const auto& ranges = onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map();
  const auto found = ranges.find(domain);
  return found == ranges.end() ? std::nullopt : std::optional(found->second.second);
}

bool has_standard_function(const std::string& op, int opset) {
  // The bodies of these need random numbers or loops, and naming those would only confuse.
  if (op == "Bernoulli" || op == "SequenceMap" || op == "LinearAttention") return false;
  const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(op, opset);
  return schema != nullptr && (schema->HasFunction() || schema->HasContextDependentFunction());
}

onnx::FunctionProto standard_function(const onnx::NodeProto& node, const AttributeMap& attributes,
                                      const std::vector<Entry>& inputs, int opset) {
  // The registry would answer with the body and the defaults of an older opset.
  if (const int newest = newest_defined_opset(onnx::ONNX_DOMAIN).value(); opset > newest) {
    throw Refusal(fmt::format("its definition is known up to opset {}, and the model has opset {}",
                              newest, opset),
                  fmt::format("export the model with opset {} or lower", newest));
  }
  const onnx::OpSchema& schema = *onnx::OpSchemaRegistry::Schema(node.op_type(), opset);
  onnx::NodeProto call = node;
  call.clear_attribute();
  for (const auto& [name, attribute] : attributes) {
    *call.add_attribute() = *attribute;
    call.mutable_attribute()->rbegin()->set_name(name);
  }
  std::vector<onnx::TypeProto> types(inputs.size());
  for (int index = 0; index < std::ssize(inputs); ++index) {
    const Value& input = inputs[index].value;
    if (!input) {
      call.set_input(index, "");
      continue;
    }
    auto& type = *types[index].mutable_tensor_type();
    type.set_elem_type(to_onnx_type(input.type()));
    auto& shape = *type.mutable_shape();
    for (const int64_t extent : input.shape()) shape.add_dim()->set_dim_value(extent);
  }

  onnx::FunctionProto function;
  bool has_body = true;
  try {
    schema.Verify(call);
    if (schema.HasContextDependentFunction()) {
      const int version = schema.context_dependent_function_opset_versions().back();
      has_body = schema.BuildContextDependentFunction(
          onnx::FunctionBodyBuildContextImpl(call, types), function, version);
    } else {
      function = *schema.GetFunction(schema.function_opset_versions().back());
    }
  } catch (const std::exception& failure) {
    throw Refusal(failure.what());
  }
  require(has_body, "this form of it is not supported");
  for (const auto& [name, attribute] : schema.attributes()) {
    if (attribute.default_value.has_type())
      *function.add_attribute_proto() = attribute.default_value;
  }
  return function;
}

}  // namespace pipit::compiler
