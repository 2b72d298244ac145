#pragma once

#include "apps/compiler/onnx/import.h"
#include "apps/compiler/onnx/problems.h"
#include "apps/compiler/onnx/scope.h"

namespace pipit::compiler {

/// Gives each input of the ONNX graph its entry in `scope`: as an input of `graph`, as a state
/// whose successor is still to be set, or as a constant.
void import_inputs(const OnnxModel& model, const ImportOptions& options, Graph& graph, Scope& scope,
                   ProblemList& problems, std::vector<std::string>& notes);

}  // namespace pipit::compiler
