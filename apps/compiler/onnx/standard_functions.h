// Ops that ONNX itself defines in terms of simpler ones, such as RotaryEmbedding.
#pragma once

#include <onnx/onnx_pb.h>

#include "apps/compiler/onnx/scope.h"

namespace pipit::compiler {

/// The newest opset of `domain` that the linked ONNX library defines, if it knows that domain.
std::optional<int> newest_defined_opset(const std::string& domain);

bool has_standard_function(const std::string& op, int opset);

/// The body of `node`'s op for these attributes and input types, with its attributes' defaults.
onnx::FunctionProto standard_function(const onnx::NodeProto& node, const AttributeMap& attributes,
                                      const std::vector<Entry>& inputs, int opset);

}  // namespace pipit::compiler
