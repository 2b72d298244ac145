#pragma once

#include "apps/compiler/graph/graph.h"
#include "apps/compiler/onnx/model.h"
#include "apps/compiler/options.h"

namespace pipit::compiler {

/// The newest opset whose changes the ops of ops/table.h follow. Every other op comes from the
/// linked ONNX library, and only in the opsets that it defines.
inline constexpr int newest_opset = 29;

struct NamedTensor {
  std::string name;
  std::string node;
  Value value;
};

struct Imported {
  std::vector<std::string> notes;
  /// What each node of the main graph made, in the order that they ran.
  std::vector<NamedTensor> tensors;
};

/// Lowers the model to Pipit's ops in `graph`, and folds all that is constant. Throws Problems.
Imported import_model(const OnnxModel& model, const ImportOptions& options, Graph& graph);

}  // namespace pipit::compiler
