// Ops that ONNX itself defines in terms of simpler ones, such as Attention.
#pragma once

#include <onnx/onnx_pb.h>

#include "apps/compiler/onnx/scope.h"

namespace pipit::compiler {

bool has_standard_function(const std::string& op, int opset);

/// The body of `node`'s op for these attributes and input types, with its attributes' defaults.
onnx::FunctionProto standard_function(const onnx::NodeProto& node, const AttributeMap& attributes,
                                      const std::vector<Entry>& inputs, int opset);

}  // namespace pipit::compiler
