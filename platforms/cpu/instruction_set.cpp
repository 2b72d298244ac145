#include "platforms/cpu/instruction_set.h"

#include <cstdlib>
#include <string_view>

#include "platforms/baremetal/widest_set.h"

namespace pipit {

InstructionSet find_instruction_set() {
  const InstructionSet widest = widest_instruction_set();
  const char* const setting = std::getenv("PIPIT_MAX_ISA");
  if (setting == nullptr || widest >= InstructionSet::neon) return widest;
  const std::string_view limit = setting;
  if (limit == "baseline") return InstructionSet::sse2;
  return limit == "avx2" ? std::min(widest, InstructionSet::avx2) : widest;
}

}  // namespace pipit
