// Highway includes this file once for each instruction set.
#include "kernels/simd/bf16_routines.h"

#include <bit>
#include <utility>

#define PIPIT_X86_TARGETS (HWY_SSE2 | HWY_AVX3_ZEN4)
#include "kernels/simd/targets.h"

// NOLINTBEGIN(bugprone-suspicious-include,misc-header-include-cycle)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/bf16_routines.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// NOLINTEND(bugprone-suspicious-include,misc-header-include-cycle)

HWY_BEFORE_NAMESPACE();
namespace pipit::simd::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_AVX3_ZEN4
// clang-format off
#include "kernels/simd/vector_inl.h"
#include "kernels/simd/head_inl.h"
#include "kernels/simd/tiles_inl.h"
#include "kernels/simd/float_tile_inl.h"
// clang-format on

constexpr hn::ScalableTag<hwy::bfloat16_t> halves;

struct Halves {
  static HWY_INLINE Vector multiply_add(Vector a, Vector b, Vector sum) {
    Vector unused = splat(0);
    return hn::ReorderWidenMulAccumulate(floats, hn::BitCast(halves, a), hn::BitCast(halves, b),
                                         sum, unused);
  }
};
static_assert(HWY_NATIVE_DOT_BF16, "or else half of each sum would be left in `unused`");

template <int Rows, int Vectors>
using Tile = FloatTile<Halves, Rows, Vectors>;

void round_rows(const Left& left, int rows, float* to) {
  const ptrdiff_t depth = left.depth, words = (depth + 1) / 2;
  for (ptrdiff_t row = 0; row < rows; ++row) {
    for (ptrdiff_t tap = 0; tap < left.taps; ++tap, to += words) {
      const float* const from = left.starts != nullptr ? left.starts[tap * left.tap_stride + row]
                                                       : left.data + row * left.row_stride;
      for_each_vector(static_cast<int>(words), [&](ptrdiff_t word, auto part) PIPIT_INLINE_LAMBDA {
        const auto half = [&](ptrdiff_t first) PIPIT_INLINE_LAMBDA {
          return Part(std::max<ptrdiff_t>(depth - first, 0)).read(from + first);
        };
        part.write(hn::BitCast(floats, hn::OrderedDemote2To(halves, half(2 * word),
                                                            half(2 * word + lanes))),
                   to + word);
      });
    }
  }
}

void multiply(const Left& left, const float* right, const Epilogue& epilogue, const Block& block,
              Ahead ahead) {
  Tiling(block.rows, tile_functions_of<Stack, Tile>((block.columns + lanes - 1) / lanes))
      .run(left, right, Head::of(epilogue, block), block.columns, ahead);
}

constexpr Bf16Routines table{geometry, round_rows, multiply};
constexpr const Bf16Routines* routines = &table;
#else
constexpr const Bf16Routines* routines = nullptr;
#endif

}  // namespace
}  // namespace pipit::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pipit::simd {

const Bf16Routines* bf16_routines_for(const DeviceContext& context) {
  const InstructionSet set = context.instruction_set();
  if (set != InstructionSet::avx512_bf16) return nullptr;
  return context.is_stand_in() ? &outline_of<Bf16Routines>(set) : *PIPIT_FOR_SET(routines, set);
}

}  // namespace pipit::simd
#endif
