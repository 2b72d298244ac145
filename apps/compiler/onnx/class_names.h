#pragma once

#include "apps/compiler/onnx/model.h"

namespace pipit::compiler {

/// From the metadata entry `names`, which YOLO's exporters write as Python prints a dict or a list.
/// Empty if there is none.
std::vector<std::string> class_names_of(const OnnxModel& model);

}  // namespace pipit::compiler
