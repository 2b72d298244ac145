#include <sys/mman.h>

#include <cstdlib>

#include "runtime/instance.h"

void* pipit_allocate_block(size_t block_bytes) {
  constexpr size_t huge_page = size_t{2} << 20;
  const size_t huge_bytes = block_bytes / huge_page * huge_page;
  void* block = nullptr;
  if (posix_memalign(&block, huge_bytes > 0 ? huge_page : PIPIT_BLOCK_ALIGNMENT, block_bytes) != 0)
    return nullptr;
  // Only advice: small pages serve too.
  if (huge_bytes > 0) madvise(block, huge_bytes, MADV_HUGEPAGE);
  return block;
}

void pipit_instance_adopt_block(pipit_instance* instance) {
  if (instance != nullptr) instance->free_block = [](void* block) { std::free(block); };
}
