// CUDA's keywords and intrinsics in plain C++, so that the device's own source runs on threads.h.
#pragma once

#include <cuda_fp16.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "tests/cuda/double/threads.h"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): CUDA's names
#undef __shared__
#undef __launch_bounds__
#undef __grid_constant__
#undef __noinline__
#define __shared__ static
#define __launch_bounds__(...)
#define __grid_constant__
#define __noinline__
#define threadIdx (pipit::stand_in::position().thread)
#define blockIdx (pipit::stand_in::position().block)
#define blockDim (pipit::stand_in::position().block_size)
#define gridDim (pipit::stand_in::position().grid_size)

namespace pipit::cuda {

inline void __syncthreads() { stand_in::meet_block(false); }
inline int __syncthreads_or(bool vote) { return stand_in::meet_block(vote) ? 1 : 0; }
inline void __syncwarp() { stand_in::meet_warp(); }
inline void __threadfence() {}
inline uint32_t __umulhi(uint32_t a, uint32_t b) {
  return static_cast<uint32_t>(uint64_t{a} * b >> 32);
}
inline uint32_t atomicInc(uint32_t* counter, uint32_t last) {
  return std::exchange(*counter, *counter >= last ? 0 : *counter + 1);
}

template <class T>
T __ldg(const T* address) {
  return *address;
}
template <class T>
T __ldcg(const T* address) {
  return *address;
}
template <class A, class B>
auto min(A a, B b) {
  return std::min<std::common_type_t<A, B>>(a, b);
}
inline int max(int a, int b) { return std::max(a, b); }

template <class T>
T __shfl_xor_sync(unsigned /*lanes*/, T value, unsigned distance) {
  stand_in::Words words{};
  std::memcpy(words.data(), &value, sizeof value);
  std::memcpy(&value, stand_in::exchange_in_warp(words)[threadIdx.x % 32 ^ distance].data(),
              sizeof value);
  return value;
}

inline unsigned __ballot_sync(unsigned /*lanes*/, bool vote) {
  unsigned bits = 0;
  for (int lane = 0; const stand_in::Words& words : stand_in::exchange_in_warp({vote ? 1U : 0U}))
    bits |= words[0] << lane++;
  return bits;
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

/// By the PTX manual: thread 4g + t has elements 2t, 2t + 1 and, in its next word, 2t + 8, 2t + 9
/// of B's column g and of A's rows g and g + 8, whose words alternate; and of C, columns 2t and 2t
/// + 1.
inline void multiply_fragments(uint4 a, uint2 b, float& c0, float& c1, float& c2, float& c3) {
  const auto all = stand_in::exchange_in_warp({a.x, a.y, a.z, a.w, b.x, b.y});
  const auto element = [&](unsigned line, unsigned word, unsigned k) {
    return __half2float(
        __half_raw{static_cast<uint16_t>(all[4 * line + k % 8 / 2][word] >> (k % 2 * 16))});
  };
  const unsigned g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
  for (unsigned index = 0; float* sum : {&c0, &c1, &c2, &c3}) {
    for (unsigned k = 0; k < 16; ++k)
      *sum += element(g, index / 2 + k / 8 * 2, k) * element(2 * t + index % 2, 4 + k / 8, k);
    ++index;
  }
}

}  // namespace pipit::cuda
