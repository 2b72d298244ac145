#pragma once

#include "runtime/kernel.h"

namespace pipit {

template <class Entry>
inline constexpr size_t kernel_count = std::tuple_size_v<Entry>;
template <>
inline constexpr size_t kernel_count<Kernel> = 1;

/// A library's table of kernels, from single kernels and arrays of them, in the order given.
template <class... Entries>
constexpr auto kernel_table(const Entries&... entries) {
  std::array<const Kernel*, (kernel_count<Entries> + ...)> table{};
  size_t next = 0;
  const auto append = [&]<class Entry>(const Entry& entry) {
    if constexpr (std::is_same_v<Entry, Kernel>) {
      table[next++] = &entry;
    } else {
      for (size_t i = 0; i < kernel_count<Entry>; ++i) table[next++] = &entry[i];
    }
  };
  (append(entries), ...);
  return table;
}

}  // namespace pipit
