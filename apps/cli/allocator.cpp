// oneDNN allocates a little in every execute. mimalloc serves that from a region reserved at
// start-up, so that a warm run never asks the OS for memory.
#include <mimalloc-new-delete.h>

namespace {

void reserve_region(int /*count*/, char** /*arguments*/, char** /*environment*/) {
  constexpr long kibibytes = 32L * 1024;  // the least that mimalloc reserves
  mi_option_set(mi_option_reserve_os_memory, kibibytes);
}

// mimalloc has read its options by the time main starts.
[[gnu::section(".preinit_array"), gnu::used]] const auto reserve_first = reserve_region;

}  // namespace
