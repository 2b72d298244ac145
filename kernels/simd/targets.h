// The instruction sets that a file's vector code is compiled for. Define PIPIT_X86_TARGETS, and
// include this before Highway.
#pragma once

#define HWY_DISABLED_TARGETS (~(PIPIT_X86_TARGETS | HWY_NEON_WITHOUT_AES | HWY_EMU128 | HWY_SCALAR))
#define HWY_DISABLE_PCLMUL_AES

/// The address of the widest version of `name` that an instruction set can run.
#define PIPIT_FOR_SET(name, set)                                                                  \
  pipit::simd::widest_of(set, &HWY_STATIC_DISPATCH(name),                                         \
                         {HWY_CHOOSE_AVX2(name), HWY_CHOOSE_AVX3(name), HWY_CHOOSE_AVX3_DL(name), \
                          HWY_CHOOSE_AVX3_ZEN4(name)})

#include "kernels/simd/routines.h"

namespace pipit::simd {

/// `wider` has the x86 sets from AVX2 on, with null for those that are not compiled.
template <class T>
T* widest_of(InstructionSet set, T* baseline,
             const std::array<std::type_identity_t<T*>, 4>& wider) {
  for (auto index = set < InstructionSet::neon ? static_cast<size_t>(set) : 0; index > 0; --index) {
    if (wider[index - 1] != nullptr) return wider[index - 1];
  }
  return baseline;
}

/// A table of routines that has its geometry and nothing else.
template <class Table>
const Table& outline_of(InstructionSet set) {
  static constexpr auto outlines = std::apply(
      [](auto... sets) { return std::array{Table{Geometry(sets)}...}; }, instruction_sets);
  return outlines[static_cast<size_t>(set)];
}

}  // namespace pipit::simd
