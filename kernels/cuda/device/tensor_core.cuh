#pragma once

namespace pipit::cuda {

/// Adds a 16x16 by 16x8 product of f16 to sums in f32. The warp's threads hold the three matrices
/// between them, as PTX lays them out for mma.m16n8k16.
__device__ inline void multiply_fragments(uint4 a, uint2 b, float& c0, float& c1, float& c2,
                                          float& c3) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+f"(c0), "+f"(c1), "+f"(c2), "+f"(c3)
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
}

}  // namespace pipit::cuda
