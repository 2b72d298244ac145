#include "kernels/simd/kernels.h"

namespace pipit::simd {
namespace {

#define PIPIT_ADDRESS(name) &pipit_simd_##name,
constexpr std::array table{PIPIT_SIMD_KERNELS(PIPIT_ADDRESS)};

}  // namespace
}  // namespace pipit::simd

constinit const pipit_kernel_library pipit_simd_kernels{"simd", pipit::simd::table.data(),
                                                        pipit::simd::table.size()};
