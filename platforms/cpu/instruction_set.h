#pragma once

#include "runtime/context.h"

namespace pipit {

/// The widest set that both the CPU and the OS support. The environment variable PIPIT_MAX_ISA,
/// as `baseline` or `avx2`, lowers it.
InstructionSet find_instruction_set();

}  // namespace pipit
