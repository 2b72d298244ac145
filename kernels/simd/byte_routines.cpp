// Highway includes this file once for each instruction set, and with it the *_inl.h files.
#include "kernels/simd/byte_routines.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

// Highway's assertions would call into its library, which we do not link.
#define HWY_IS_DEBUG_BUILD 0
#define PIPIT_X86_TARGETS (HWY_SSE2 | HWY_AVX2 | HWY_AVX3_DL)
#include "kernels/simd/targets.h"

// NOLINTBEGIN(bugprone-suspicious-include,misc-header-include-cycle)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/byte_routines.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// NOLINTEND(bugprone-suspicious-include,misc-header-include-cycle)

HWY_BEFORE_NAMESPACE();
namespace pipit::simd::HWY_NAMESPACE {
namespace {

// In this order: each uses those before it.
// clang-format off
#include "kernels/simd/vector_inl.h"
#include "kernels/simd/tiles_inl.h"
#include "kernels/simd/slider_inl.h"
#include "kernels/simd/boxes_inl.h"
#include "kernels/simd/bytes_inl.h"
#include "kernels/simd/byte_multiply_inl.h"
#include "kernels/simd/byte_slide_inl.h"
#include "kernels/simd/byte_rows_inl.h"
// clang-format on

constexpr ByteRoutines routines{
    geometry,
    has_dot_product,
    left_shift,
    multiply,
    {slide_for<0>, slide_for<1>, slide_for<2>, slide_for<3>},
    {dot_slide_for<0>(), dot_slide_for<1>(), dot_slide_for<2>(), dot_slide_for<3>()},
    widen,
    narrow,
    look_up,
    combine,
    sum_rows,
    maximum,
    sum,
    copy};

}  // namespace
}  // namespace pipit::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pipit::simd {

const ByteRoutines& byte_routines_for(const DeviceContext& context) {
  // Without VNNI, AVX-512 runs the code for AVX2.
  const InstructionSet own = context.instruction_set(),
                       set = own == InstructionSet::avx512 ? InstructionSet::avx2 : own;
  return context.is_stand_in() ? outline_of<ByteRoutines>(set) : *PIPIT_FOR_SET(routines, set);
}

}  // namespace pipit::simd
#endif
