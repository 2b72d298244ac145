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
  if (!has_avx512) return InstructionSet::avx2;
  // All that Ice Lake added, which Highway takes as one.
  if (!has(c, bit_AVX512VNNI | bit_AVX512VBMI | bit_AVX512VBMI2 | bit_AVX512BITALG |
                  bit_AVX512VPOPCNTDQ | bit_GFNI | bit_VAES | bit_VPCLMULQDQ))
    return InstructionSet::avx512;
  __get_cpuid_count(7, 1, &a, &b, &c, &d);
  return has(a, bit_AVX512BF16) ? InstructionSet::avx512_bf16 : InstructionSet::avx512_vnni;
#else
  return InstructionSet::neon;
#endif
}

}  // namespace pipit
