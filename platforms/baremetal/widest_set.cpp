#include "platforms/baremetal/widest_set.h"

// __builtin_cpu_supports would bring a static constructor.
#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace pipit {

InstructionSet widest_instruction_set() {
#ifdef __x86_64__
  const auto has = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
  unsigned a = 0, b = 0, c = 0, d = 0, saved_state = 0;
  if (__get_cpuid(1, &a, &b, &c, &d) == 0 || !has(c, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C))
    return InstructionSet::sse2;
  asm("xgetbv" : "=a"(saved_state), "=d"(d) : "c"(0));
  if (__get_cpuid_count(7, 0, &a, &b, &c, &d) == 0 || !has(saved_state, 0x6) ||
      !has(b, bit_AVX2 | bit_BMI | bit_BMI2))
    return InstructionSet::sse2;
  const bool has_avx512 =
      has(saved_state, 0xe0) &&
      has(b, bit_AVX512F | bit_AVX512CD | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL);
  return has_avx512 ? InstructionSet::avx512 : InstructionSet::avx2;
#else
  return InstructionSet::neon;
#endif
}

}  // namespace pipit
