#pragma once

#include "apps/compiler/compile.h"
#include "apps/compiler/onnx/problems.h"

namespace pipit::test {

/// Returns if the file compiles or is refused. Any other exception is a finding, and so is a
/// compiled file that does not load.
inline void compile_or_refuse(const std::filesystem::path& path, compiler::Options options) try {
  // The real limits allow seconds of work.
  options.folding = {.bytes = 1 << 20, .work = 1 << 16};
  compiler::compile(compiler::OnnxModel::open(path), options);
} catch (const compiler::Problems&) {
  return;
} catch (const compiler::Refusal& refusal) {
  if (std::string_view(refusal.what()).starts_with("the compiler wrote a file that")) throw;
}

}  // namespace pipit::test
