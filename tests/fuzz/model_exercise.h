// Does with a model file all that an application can, in heap blocks of the exact sizes, so that a
// sanitizer sees the first byte that is touched outside them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace pipit::test {

/// Loads the file and, if it is accepted and takes little memory and time, runs it: as an instance,
/// and then each step alone with a block for each operand. `variant` picks the kernel libraries,
/// the instruction set, the thread count and the data. Returns whether the file loaded.
bool exercise(std::span<const std::byte> file, uint32_t variant);

/// A variant's remainder by `machine_count`. The simd kernels have one for each instruction set.
inline constexpr uint32_t reference_machine = 0, onednn_machine = 1, first_simd_machine = 2,
                          machine_count = 7;

}  // namespace pipit::test
