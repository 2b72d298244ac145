#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>
#include <span>

#include "schema/tensor.h"

namespace pipit::test {

/// Memory of an exact size, outside which any access is noticed.
class Block {
 public:
  /// A sanitizer watches the heap, but not what oneDNN's code does there. That meets a page which
  /// it may not touch, after the block or before it.
  enum class Place { heap, before_guard, after_guard };

  explicit Block(size_t bytes, size_t alignment = memory_alignment, Place place = Place::heap) {
    void* memory = nullptr;
    if (place == Place::heap) {
      if (posix_memalign(&memory, std::max(alignment, sizeof memory), bytes) != 0) std::abort();
      owner_.reset(memory, std::free);
      bytes_ = {static_cast<std::byte*>(memory), bytes};
      return;
    }
    const size_t page = getpagesize(), usable = align_up(bytes, page), all = usable + 2 * page;
    memory = mmap(nullptr, all, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) std::abort();
    owner_.reset(memory, [all](void* start) { munmap(start, all); });
    std::byte* const start = static_cast<std::byte*>(memory) + page;
    if (mprotect(start, usable, PROT_READ | PROT_WRITE) != 0) std::abort();
    bytes_ = {place == Place::after_guard ? start : start + usable - align_up(bytes, alignment),
              bytes};
  }

  std::byte* data() const { return bytes_.data(); }
  std::span<std::byte> bytes() const { return bytes_; }

 private:
  std::shared_ptr<void> owner_;
  std::span<std::byte> bytes_;
};

}  // namespace pipit::test
