#pragma once

#include <algorithm>

#include "schema/step.h"

namespace pipit {

template <class T>
struct ByStorage {
  std::array<T, static_cast<size_t>(Storage::MAX) + 1> items{};

  T& operator[](Storage storage) { return items[static_cast<size_t>(storage)]; }
  const T& operator[](Storage storage) const { return items[static_cast<size_t>(storage)]; }
};

using RegionSizes = ByStorage<uint64_t>;

inline RegionSizes region_sizes(const fb::Model& model, const fb::Program& program) {
  return {{program.arena_bytes(), program.constant_bytes(),
           std::max(model.state_bytes(), program.trained_bytes()), program.port_bytes()}};
}

/// Where each kind of storage starts. A null region gives null tensors.
using Regions = ByStorage<std::byte*>;

template <class Vector>
int size_of(const Vector* vector) {
  return vector == nullptr ? 0 : static_cast<int>(vector->size());
}

/// Whether the entry's lists fit the plain structs and its indices exist. Decoding assumes so.
bool is_decodable(const fb::Tensor& tensor);
bool is_decodable(const fb::Program& program, const fb::Step& step);

Tensor decode_tensor(const fb::Program& program, int index, const Regions& regions = {});
Step decode_step(const fb::Program& program, const fb::Step& step, const Regions& regions = {});

}  // namespace pipit
