#include "kernels/simd/planes.h"

#include "kernels/scalar/operation.h"
#include "schema/file_header.h"

namespace pipit::simd {

bool has_rows(const Tensor& tensor) {
  return tensor.shape[tensor.rank - 1] == 1 || tensor.strides[tensor.rank - 1] == 1;
}

bool has_any_planes(const Step& step) {
  bool suits = has_rows(step.output()) && has_rows(step.inputs[0]);
  for_each_tensor(step, [&](const Tensor& tensor) { suits &= tensor.elements() > 0; });
  for (const Stage& stage : step.epilogue) {
    suits &= !takes_operand(stage.function) || has_rows(stage.operand) ||
             !stage.operand.varies_along(stage.operand.rank - 1);
  }
  return suits;
}

bool has_planes(const Step& step) {
  bool suits = has_any_planes(step);
  for_each_tensor(step, [&](const Tensor& tensor) { suits &= tensor.type == DataType::f32; });
  return suits;
}

Epilogue epilogue_of(const Step& step, const Dims& index, const Strip& strip, bool take_residual) {
  Epilogue epilogue{plane_of(step.output(), index, strip)};
  // Not told from the pointers, which are null while a step is only being measured.
  bool has_bias = false, has_residual = false;
  for (const Stage& stage : step.epilogue) {
    const Plane operand = takes_operand(stage.function) ? plane_of(stage.operand, index) : Plane{};
    const bool is_open = epilogue.rest.empty() && !epilogue.clamps();
    const bool adds = is_open && stage.function == Function::add && !operand.is_uniform_along_rows;
    if (adds && operand.row_stride == 0 && !has_bias) {
      has_bias = true;
      epilogue.bias = operand.data != nullptr ? operand.at(0, 0) : nullptr;
    } else if (adds && take_residual && !has_residual) {
      has_residual = true;
      epilogue.residual = operand;
    } else if (is_open && stage.function == Function::relu) {
      epilogue.low = 0;
    } else if (is_open && stage.function == Function::clip && stage.alpha > -infinity) {
      epilogue.low = stage.alpha;
      epilogue.high = stage.beta;
    } else {
      epilogue.rest.push_back({stage, stage.swapped, operand});
    }
  }
  return epilogue;
}

namespace {

bool has_operand_under(const Tensor& output, std::span<const Stage> stages) {
  return std::ranges::any_of(stages, [&](const Stage& stage) {
    return takes_operand(stage.function) && stage.operand.starts_at(output);
  });
}

}  // namespace

bool can_finish_in_place(const Step& step) {
  const int later = epilogue_of(step).rest.size();
  return !has_operand_under(step.output(), std::span(step.epilogue).last(later));
}

bool has_operand_under_output(const Step& step) {
  return has_operand_under(step.output(), step.epilogue);
}

void fill_with_zeros(const Routines& routines, const Plane& plane, int rows, int columns) {
  constexpr float zero = 0;
  routines.copy(&zero, plane.data, {{1, rows, columns}, {}, {0, plane.row_stride, 1}});
}

Dims matrix_at(const Tensor& tensor, int64_t index) {
  return tensor.rank > 2
             ? scalar::unravel(static_cast<int32_t>(index), tensor.shape, tensor.rank - 2)
             : Dims{};
}

namespace {

int64_t elements_in(const Tensor& tensor, int64_t rows) {
  return tensor.is_row_major() ? rows * tensor.shape[tensor.rank - 1] : 0;
}

}  // namespace

Banding banding_of_rows(const Step& step, int64_t work) {
  const int64_t rows = product(step.output().shape, step.output().rank - 1);
  return {.input_line = elements_in(step.inputs[0], 1),
          .line = elements_in(step.output(), 1),
          .input_height = rows,
          .height = rows,
          .work = work};
}

Banding banding_of_elements(const Step& step, int64_t work) {
  if (step.output().rank > 1) return banding_of_rows(step, work);
  const int64_t count = step.output().elements();
  return {.input_line = 1,
          .line = 1,
          .input_height = count,
          .height = count,
          .lines_at_once = 256,
          .work = work};
}

Banding banding_of_images(const PixelStep& pixels, int64_t work) {
  const Tensor& output = pixels.step.output();
  return {.input_line = elements_in(pixels.step.inputs[0], pixels.width),
          .line = elements_in(output, pixels.output_width),
          .images = output.shape[0] / pixels.output_width / pixels.output_height,
          .input_height = pixels.height,
          .height = pixels.output_height,
          .down = pixels.window[0],
          .work = work};
}

void pack_columns(const Routines& routines, const Tensor& right, const Dims& matrix, Range columns,
                  float* to) {
  const ptrdiff_t column_stride = right.strides[right.rank - 2];
  const int32_t depth = right.shape[right.rank - 1], used = static_cast<int32_t>(columns.size()),
                width = align_up(used, routines.lanes);
  if (used < width) fill_with_zeros(routines, {to + used, width}, depth, width - used);
  routines.copy(
      floats_of(right) + right.offset_of(matrix) + columns.first * column_stride, to,
      {{1, depth, used}, {0, right.strides[right.rank - 1], column_stride}, {0, width, 1}});
}

ptrdiff_t pack_panel(const Routines& routines, const Tensor& right, const Dims& matrix,
                     Range columns, int taps, float* to) {
  const int32_t depth = right.shape[right.rank - 1] / taps,
                used = static_cast<int32_t>(columns.size());
  const PanelShape shape(routines.lanes, routines.has_pairs, used, depth);
  if (!shape.is_paired) {
    pack_columns(routines, right, matrix, columns, to);
    return shape.size;
  }
  const ptrdiff_t column_stride = right.strides[right.rank - 2],
                  stride = right.strides[right.rank - 1], width = shape.vectors * routines.lanes;
  const float* from = floats_of(right) + right.offset_of(matrix) + columns.first * column_stride;
  std::fill_n(to, taps * shape.size, 0.0F);
  for (int tap = 0; tap < taps; ++tap, from += depth * stride, to += shape.size) {
    routines.copy(from, to,
                  {{depth / 2, used, 2}, {2 * stride, column_stride, stride}, {width, 2, 1}});
    if (depth % 2 == 1)
      routines.copy(from + (depth - 1) * stride, to + shape.size - width + 1,
                    {{1, 1, used}, {0, 0, column_stride}, {0, 0, 2}});
  }
  return shape.size;
}

uint64_t format_of(const Routines& routines, const Tensor& weights, int32_t variant, int32_t taps) {
  const std::array facts{weights.shape, weights.strides, Dims{variant, taps, routines.lanes}};
  return hash_bytes(std::as_bytes(std::span(facts)));
}

}  // namespace pipit::simd
