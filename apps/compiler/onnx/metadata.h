// What exporters say about a model in its metadata entries.
#pragma once

#include "apps/compiler/onnx/model.h"

namespace pipit::compiler {

/// The value of an entry, or nothing if the model has no entry of that key.
std::string metadata_of(const OnnxModel& model, std::string_view key);

/// From the entry `names`, which YOLO's exporters write as Python prints a dict or a list. Empty if
/// there is none.
std::vector<std::string> class_names_of(const OnnxModel& model);

}  // namespace pipit::compiler
