#pragma once

#include <filesystem>
#include <vector>

#include "schema/tensor.h"

namespace pipit::io {

/// Dense and row-major.
struct Array {
  DataType type = DataType::f32;
  std::vector<int64_t> shape;
  std::vector<std::byte> bytes;
};

/// Takes either byte order, and C or Fortran order.
Array read_npy(const std::filesystem::path& path);

std::vector<std::byte> encode_npy(const Array& array);

/// As NumPy spells it: float32, int64, bool.
const char* type_name(DataType type);

}  // namespace pipit::io
