// The instruction sets that vector code is compiled for. Include it before Highway.
#pragma once

#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE2 | HWY_NEON_WITHOUT_AES | HWY_EMU128 | HWY_SCALAR))
#define HWY_DISABLE_PCLMUL_AES

/// The address of the version of `name` for a context's instruction set.
#define PIPIT_FOR_CONTEXT(name, context)                                          \
  pipit::simd::widest_of((context).instruction_set(), &HWY_STATIC_DISPATCH(name), \
                         HWY_CHOOSE_AVX2(name), HWY_CHOOSE_AVX3(name))

#include "kernels/simd/routines.h"

namespace pipit::simd {

template <class T>
T* widest_of(InstructionSet set, T* baseline, std::type_identity_t<T*> avx2,
             std::type_identity_t<T*> avx512) {
  T* const found = std::array{baseline, avx2, avx512, baseline}[static_cast<size_t>(set)];
  return found != nullptr ? found : baseline;
}

/// A table of routines that has its geometry and nothing else.
template <class Table>
const Table& outline_of(InstructionSet set) {
  static constexpr auto outlines = std::apply(
      [](auto... sets) { return std::array{Table{Geometry(sets)}...}; }, instruction_sets);
  return outlines[static_cast<size_t>(set)];
}

}  // namespace pipit::simd
