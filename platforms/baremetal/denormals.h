// Some CPUs take a hundred times as long on denormal numbers, which networks seldom need.
#pragma once

#include <cstdint>

namespace pipit {

#ifdef __x86_64__
inline constexpr uint32_t flush_denormals = 0x8040;
inline uint32_t float_mode() { return __builtin_ia32_stmxcsr(); }
inline void set_float_mode(uint32_t mode) { __builtin_ia32_ldmxcsr(mode); }
#elif defined(__aarch64__)
inline constexpr uint32_t flush_denormals = 1U << 24;
inline uint32_t float_mode() { return __builtin_aarch64_get_fpcr(); }
inline void set_float_mode(uint32_t mode) { __builtin_aarch64_set_fpcr(mode); }
#else
inline constexpr uint32_t flush_denormals = 0;
inline uint32_t float_mode() { return 0; }
inline void set_float_mode(uint32_t /*mode*/) {}
#endif

/// Whether the calling thread flushes denormal numbers to zero.
inline bool is_flushing() { return (float_mode() & flush_denormals) != 0; }

inline void set_flushing(bool flushes) {
  set_float_mode(flushes ? float_mode() | flush_denormals : float_mode() & ~flush_denormals);
}

}  // namespace pipit
