#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>

namespace pipit::compiler {

/// Refuses a file past the limits before it takes memory for it. A pipe cannot be read twice, so
/// what comes from one meets the limits as it is imported.
void parse_model_file(const std::filesystem::path& path, onnx::ModelProto& model);

}  // namespace pipit::compiler
