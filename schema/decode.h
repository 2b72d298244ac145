#pragma once

#include "schema/step.h"

namespace pipit {

/// Where each kind of storage starts, indexed by Storage. A null region gives null tensors.
using Regions = std::array<std::byte*, 3>;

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
