#include "kernels/reference/kernels.h"

namespace pipit::reference {
namespace {

#define PIPIT_ADDRESS(name) &pipit_reference_##name,
constexpr std::array table{PIPIT_REFERENCE_KERNELS(PIPIT_ADDRESS)};

}  // namespace
}  // namespace pipit::reference

constinit const pipit_kernel_library pipit_reference_kernels{
    "reference", pipit::reference::table.data(), pipit::reference::table.size()};
