// A run's outputs as the decoders read them.
#pragma once

#include "kernels/scalar/convert.h"
#include "pipit/vision.h"
#include "runtime/error.h"
#include "vision/image_input.h"

namespace pipit::vision {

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
  /// `first`.
  pipit_class best_in(ptrdiff_t row, int32_t first, int32_t end) const;

 private:
  float converted(ptrdiff_t index) const;
};

/// Without an instance it knows only the shapes, which is enough to check a file.
class Outputs {
 public:
  Outputs(const fb::Model& model, const fb::Program& program)
      : model_(&model), program_(&program) {}
  Outputs() = default;

  /// For the slot of `map`, if the model's task is `task`.
  pipit_status open(const pipit_instance* instance, const pipit_frame_map* map, pipit_task task,
                    pipit_error* error);
  pipit_status find_input(pipit_error* error) {
    return find_image_input(*model_, *program_, input_, error);
  }

  const fb::Model& model() const { return *model_; }
  const ImageInput& input() const { return input_; }
  int count() const { return size_of(program_->outputs()); }
  /// -1 if there is none.
  int index_of(std::string_view name) const;
  /// Without the batch. It has rank -1 if there is no such output, or it is no batch like the
  /// input.
  pipit_shape shape(int index) const;
  /// With the last axis for columns, or with `columns` of them.
  Table table(int index, int32_t columns = 0) const;

  /// Says what the decoder `needs`, and what the outputs are.
  pipit_status fail_to_fit(const char* needs, pipit_error* error) const;
  /// Fails unless there are no labels, or one for each class.
  pipit_status check_labels(int32_t classes, pipit_error* error) const;

 private:
  const fb::Model* model_ = nullptr;
  const fb::Program* program_ = nullptr;
  const pipit_instance* instance_ = nullptr;
  ImageInput input_;
  int32_t slot_ = 0;
};

pipit_task task_of(fb::Decoder decoder);

/// Each fails unless the outputs and labels suit its decoder.
pipit_status check_classes(const Outputs& outputs, pipit_error* error);
pipit_status check_boxes(const Outputs& outputs, pipit_error* error);
pipit_status check_mask(const Outputs& outputs, pipit_error* error);
pipit_status check_text(const Outputs& outputs, pipit_error* error);
/// For the compiler: the recipe and whichever decoder the model names.
pipit_status check_program(const fb::Model& model, const fb::Program& program, pipit_error* error);

}  // namespace pipit::vision
