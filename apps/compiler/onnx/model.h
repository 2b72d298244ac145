#pragma once

#include <filesystem>
#include <memory>
#include <set>
#include <string_view>

#include "apps/compiler/graph/constant.h"

namespace onnx {
class ModelProto;
class SparseTensorProto;
class TensorProto;
}  // namespace onnx

namespace pipit::compiler {

/// A parsed ONNX file. Constants point into it, and keep it alive.
class OnnxModel {
 public:
  /// The file and its external data become inputs of the process: see io::protect_input.
  static OnnxModel open(const std::filesystem::path& path);
  /// From ONNX's own text syntax.
  static OnnxModel parse_text(const std::string& text);

  const onnx::ModelProto& proto() const { return *proto_; }

  /// Its `model_version`, or nothing if that is not set.
  std::string version() const;

  /// External data is read from below the model's folder only.
  Constant read(const onnx::TensorProto& tensor) const;
  /// With zeros where it has no values.
  Constant read(const onnx::SparseTensorProto& tensor) const;

 private:
  Constant read_stored(const onnx::TensorProto& tensor) const;
  std::filesystem::path find_external(const std::string& location) const;
  Constant read_external(const onnx::TensorProto& tensor, DataType type, const Shape& shape) const;

  std::shared_ptr<onnx::ModelProto> proto_;
  std::filesystem::path folder_;
  /// Those that have been read from, and their bytes together.
  mutable std::set<std::filesystem::path> external_files_;
  mutable uint64_t external_bytes_ = 0;
};

/// Refuses the element types that Pipit has no storage for.
DataType from_onnx_type(int64_t onnx_type);
int to_onnx_type(DataType type);

}  // namespace pipit::compiler
