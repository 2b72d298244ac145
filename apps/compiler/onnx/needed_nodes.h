#pragma once

#include <onnx/onnx_pb.h>

#include <string>
#include <vector>

namespace pipit::compiler {

using NodeList = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

/// The nodes that `wanted` tensors depend on: in the file's order where that can run, since not
/// every tool sorts its nodes. Refuses a cycle.
std::vector<const onnx::NodeProto*> needed_nodes(const NodeList& nodes,
                                                 const std::vector<std::string>& wanted);

}  // namespace pipit::compiler
