// Highway includes this file once for each instruction set, and with it the *_inl.h files.
#include "kernels/simd/routines.h"

#include <bit>
#include <numbers>
#include <utility>

#include "kernels/scalar/functions.h"
#define PIPIT_X86_TARGETS (HWY_SSE2 | HWY_AVX2 | HWY_AVX3)
#include "kernels/simd/targets.h"

// NOLINTBEGIN(bugprone-suspicious-include,misc-header-include-cycle)

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/routines.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// After the two above, which it depends on.
#include <hwy/contrib/math/math-inl.h>
// NOLINTEND(bugprone-suspicious-include,misc-header-include-cycle)

HWY_BEFORE_NAMESPACE();
namespace pipit::simd::HWY_NAMESPACE {
namespace {

// In this order: each uses those before it.
// clang-format off
#include "kernels/simd/vector_inl.h"
#include "kernels/simd/functions_inl.h"
#include "kernels/simd/head_inl.h"
#include "kernels/simd/finish_inl.h"
#include "kernels/simd/tiles_inl.h"
#include "kernels/simd/float_tile_inl.h"
#include "kernels/simd/multiply_inl.h"
#include "kernels/simd/winograd_inl.h"
#include "kernels/simd/slider_inl.h"
#include "kernels/simd/slide_inl.h"
#include "kernels/simd/boxes_inl.h"
#include "kernels/simd/copy_inl.h"
#include "kernels/simd/rows_inl.h"
// clang-format on

constexpr Routines routines = [] {
  Routines table{geometry};
  table.finish = finish;
  table.apply = apply;
  table.finish_rest = finish_rest;
  table.multiply = multiply;
  table.multiply_positions = multiply_positions;
  table.winograd = {winograd_for<2>, winograd_for<4>, winograd_for<6>};
  table.slides = {slide_for<0>, slide_for<1>, slide_for<2>, slide_for<3>, slide_for<4>};
  table.add_tap = add_tap;
  table.fold = fold;
  table.copy = copy;
  table.blend = blend;
  table.softmax_rows = softmax_rows;
  table.softmax_columns = softmax_columns;
  table.normalize = normalize;
  table.find_best = find_best;
  return table;
}();

}  // namespace
}  // namespace pipit::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pipit::simd {

const Routines& routines_for(const DeviceContext& context) {
  if (context.is_stand_in()) return outline_of<Routines>(context.instruction_set());
  return *PIPIT_FOR_SET(routines, context.instruction_set());
}

}  // namespace pipit::simd
#endif
