#pragma once

#include "apps/compiler/graph/constant.h"
#include "schema/step.h"

namespace pipit::compiler {

/// Runs a valid step, whose tensors have addresses, on the reference kernels.
void evaluate(const Step& step);

/// Copies or casts the elements of `from` into `to`, which is still being filled.
void transfer(const Constant& from, const Constant& to);

}  // namespace pipit::compiler
