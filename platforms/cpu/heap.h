#pragma once

#include <cstdlib>
#include <memory>
#include <new>

#include "schema/tensor.h"

namespace pipit {

/// Contexts live on the C heap, so that a C program links the library without the C++ runtime.
/// Null when the heap is full.
template <class T, class... Arguments>
T* heap_create(Arguments&&... arguments) {
  void* const memory = std::aligned_alloc(memory_alignment, align_up(sizeof(T)));
  return memory == nullptr ? nullptr : new (memory) T(std::forward<Arguments>(arguments)...);
}

template <class T>
void heap_destroy(T* object) {
  std::destroy_at(object);
  std::free(object);
}

}  // namespace pipit
