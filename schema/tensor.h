#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "schema/pipit_generated.h"

namespace pipit {

using fb::DataType;
using fb::Device;
using fb::Storage;

inline constexpr int max_rank = 8;
/// Bounds a tensor's element count and its reach in memory, so that kernels index with 32 bits.
inline constexpr int64_t max_elements = INT32_MAX;
/// Of the arena, the constants and every block that kernels are given.
inline constexpr size_t memory_alignment = 64;

/// Extents, strides or coordinates. Entries past a tensor's rank are 0.
using Dims = std::array<int32_t, max_rank>;

constexpr size_t element_bytes(DataType type) {
  switch (type) {
    case DataType::i8:
    case DataType::u8:
    case DataType::boolean: return 1;
    case DataType::f16:
    case DataType::bf16:
    case DataType::i16:
    case DataType::u16: return 2;
    case DataType::f32:
    case DataType::i32:
    case DataType::u32: return 4;
    default: return 8;
  }
}

constexpr bool is_floating(DataType type) { return type <= DataType::f64; }

template <class T>
constexpr T align_up(T value, size_t alignment = memory_alignment) {
  return static_cast<T>((value + alignment - 1) / alignment * alignment);
}

constexpr int64_t product(const Dims& extents, int rank) {
  int64_t result = 1;
  for (int axis = 0; axis < rank; ++axis) result *= extents[axis];
  return result;
}

/// The 256 real values that a byte stands for: scale * (byte - zero_point). A scale of 0 means
/// none.
struct Grid {
  float scale = 0;
  int32_t zero_point = 0;

  constexpr explicit operator bool() const { return scale != 0; }
  constexpr bool operator==(const Grid&) const = default;
};

/// A strided view of memory, as kernels see it.
struct Tensor {
  /// Element (0, 0, ...). Null for arena and state tensors until an instance has memory.
  std::byte* data = nullptr;
  uint64_t offset = 0;
  DataType type = DataType::f32;
  Storage storage = Storage::arena;
  int32_t rank = 0;
  Dims shape{};
  Dims strides{};
  /// A tensor that has one is quantized: u8 in memory, and f32 to arithmetic.
  Grid grid{};

  constexpr int64_t elements() const { return product(shape, rank); }

  constexpr int32_t offset_of(const Dims& index) const {
    int32_t result = 0;
    for (int axis = 0; axis < rank; ++axis) result += index[axis] * strides[axis];
    return result;
  }

  constexpr bool has_shape_of(const Tensor& other) const {
    bool same = rank == other.rank;
    for (int axis = 0; same && axis < rank; ++axis) same = shape[axis] == other.shape[axis];
    return same;
  }

  /// Whether both start at one address. The plan allows that only for a step that works in place.
  constexpr bool starts_at(const Tensor& other) const {
    return storage == other.storage && offset == other.offset;
  }

  /// Whether the value depends on the coordinate along `axis`.
  constexpr bool varies_along(int axis) const { return shape[axis] > 1 && strides[axis] != 0; }

  constexpr bool varies_only_along(int kept_axis) const {
    for (int axis = 0; axis < rank; ++axis) {
      if (axis != kept_axis && varies_along(axis)) return false;
    }
    return true;
  }

  constexpr bool is_row_major() const;
};

/// Dense, with stride 1 along `innermost` and the other axes in their order.
constexpr Tensor with_dense_strides(Tensor tensor, int innermost) {
  tensor.strides[innermost] = 1;
  int32_t stride = tensor.shape[innermost];
  for (int axis = tensor.rank - 1; axis >= 0; --axis) {
    if (axis == innermost) continue;
    tensor.strides[axis] = stride;
    stride *= tensor.shape[axis];
  }
  return tensor;
}

/// Shrinks an operand that is one value, or one for each channel, to those values. Other libraries
/// know few more kinds of broadcast, so the rest stay as they are.
constexpr Tensor without_simple_broadcast(Tensor tensor, int channel_axis) {
  if (!tensor.varies_only_along(channel_axis)) return tensor;
  for (int axis = 0; axis < tensor.rank; ++axis) {
    if (!tensor.varies_along(axis)) tensor.shape[axis] = 1;
  }
  return tensor;
}

constexpr bool has_strides_of(const Tensor& a, const Tensor& b) {
  for (int axis = 0; axis < a.rank; ++axis) {
    if (a.shape[axis] > 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return true;
}

constexpr bool Tensor::is_row_major() const {
  return rank == 0 || has_strides_of(*this, with_dense_strides(*this, rank - 1));
}

}  // namespace pipit
