// A run's outputs as the decoders read them.
#pragma once

#include <span>

#include "kernels/scalar/convert.h"
#include "pipit/vision.h"
#include "runtime/error.h"
#include "vision/image_input.h"

namespace pipit::vision {

/// Whether a value lies from 0 to 1, or as near to that as quantizing a probability can leave it.
constexpr bool is_probability(float value) { return value >= -0.01F && value <= 1.01F; }

/// The error for a value that should have been a probability.
pipit_status fail_as_score(float value, pipit_error* error);

/// One image's part of an output, as a matrix of real numbers.
struct Table {
  const std::byte* data = nullptr;
  DataType type = DataType::f32;
  int32_t rows = 0, columns = 0;
  ptrdiff_t row_stride = 0, column_stride = 1;
  float scale = 1, zero_point = 0;

  float at(ptrdiff_t row, ptrdiff_t column) const {
    const ptrdiff_t index = row * row_stride + column * column_stride;
    return type == DataType::f32 ? reinterpret_cast<const float*>(data)[index] : converted(index);
  }
  Table transposed() const {
    return {data, type, columns, rows, column_stride, row_stride, scale, zero_point};
  }

  /// The first of the largest values in a row's columns from `first` up to `end`, counted from
  /// `first`. A NaN counts as the largest.
  pipit_class best_in(ptrdiff_t row, int32_t first, int32_t end) const;

 private:
  float converted(ptrdiff_t index) const;
};

/// The outputs that belong to one image of a batch.
class Outputs {
 public:
  Outputs() = default;
  Outputs(const ImageInput& input, const pipit_instance& instance, int32_t slot)
      : input_(input), instance_(&instance), slot_(slot) {}
  /// The compiler has tensors that belong to no instance. Their data may be null, if only their
  /// shapes are read.
  Outputs(const ImageInput& input, std::span<const pipit_tensor> tensors, int32_t slot = 0)
      : input_(input), tensors_(tensors), slot_(slot) {}

  const ImageInput& input() const { return input_; }
  int count() const;
  /// -1 if there is none.
  int index_of(std::string_view name) const;
  /// Without the batch. It has rank -1 if there is no such output, or it is no batch like the
  /// input.
  pipit_shape shape(int index) const;
  /// With the last axis for columns, or with `columns` of them.
  Table table(int index, int32_t columns = 0) const;

  /// Says what the decoder `needs`, and what the outputs are.
  pipit_status fail_to_fit(const char* needs, pipit_error* error) const;

 private:
  pipit_tensor tensor(int index) const;

  ImageInput input_;
  const pipit_instance* instance_ = nullptr;
  std::span<const pipit_tensor> tensors_;
  int32_t slot_ = 0;
};

}  // namespace pipit::vision
