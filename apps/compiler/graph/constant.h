#pragma once

#include <cstring>
#include <memory>
#include <span>

#include "apps/compiler/graph/layout.h"

namespace pipit::compiler {

template <class T>
constexpr DataType data_type_of() {
  if constexpr (std::is_same_v<T, float>) return DataType::f32;
  if constexpr (std::is_same_v<T, double>) return DataType::f64;
  if constexpr (std::is_same_v<T, int32_t>) return DataType::i32;
  if constexpr (std::is_same_v<T, int64_t>) return DataType::i64;
  if constexpr (std::is_same_v<T, uint64_t>) return DataType::u64;
  if constexpr (std::is_same_v<T, int8_t>) return DataType::i8;
  if constexpr (std::is_same_v<T, uint8_t>) return DataType::u8;
}

/// A tensor whose elements are known. Views share the buffer, which nothing changes once filled.
struct Constant {
  DataType type = DataType::f32;
  Layout layout;
  std::shared_ptr<std::byte> buffer;

  /// With its elements not yet set.
  static Constant allocate(DataType type, const Layout& dense_layout);
  /// Copies row-major `bytes`, and refuses the wrong number of them.
  static Constant from_bytes(DataType type, const Shape& shape, std::span<const std::byte> bytes);

  /// A view of memory that the caller keeps alive. A quantized tensor is converted to f32.
  static Constant borrow(const Tensor& tensor);

  template <class T>
  static Constant of(const std::vector<T>& values, const Shape& shape) {
    return from_bytes(data_type_of<T>(), shape, std::as_bytes(std::span(values)));
  }

  Constant viewed(Layout view) const { return {type, std::move(view), buffer}; }
  Tensor as_tensor() const;

  /// Dense in `order`, copied only if it is not so already.
  Constant in_order(const Axes& order) const;
  Constant in_row_major() const { return in_order(axis_range(0, layout.rank())); }
  Constant converted(DataType target) const;

  /// Of a dense constant.
  std::span<std::byte> bytes() const;

  /// In row-major order, converted to T.
  template <class T>
  std::vector<T> values() const {
    const Constant plain = converted(data_type_of<T>()).in_row_major();
    const auto* const first = reinterpret_cast<const T*>(plain.bytes().data());
    return {first, first + element_count(layout.shape)};
  }
};

}  // namespace pipit::compiler
