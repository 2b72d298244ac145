#pragma once

#include "apps/cli/commands.h"
#include "apps/compiler/options.h"

namespace pipit::cli {

/// Reads the files that the flags name, other than the model, the labels and the calibration's.
compiler::Options parse_options(const CompileArguments& arguments);

}  // namespace pipit::cli
