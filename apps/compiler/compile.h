#pragma once

#include "apps/compiler/onnx/import.h"
#include "apps/compiler/options.h"

namespace pipit::compiler {

struct Compiled {
  /// A .pipit file. The same model and options give the same bytes.
  std::vector<std::byte> file;
  /// What the compiler assumed, for the user to read.
  std::vector<std::string> notes;
};

/// Throws Problems for what is wrong with the model or the options.
Compiled compile(const OnnxModel& model, Options options = {});

}  // namespace pipit::compiler
