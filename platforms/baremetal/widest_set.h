#pragma once

#include "runtime/context.h"

namespace pipit {

/// The widest instruction set that the CPU has and that whatever runs it has turned on.
InstructionSet widest_instruction_set();

}  // namespace pipit
