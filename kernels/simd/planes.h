// Turns a step's tensors into what routines take.
#pragma once

#include "kernels/simd/routines.h"
#include "runtime/band.h"
#include "schema/pixels.h"

namespace pipit::simd {

inline float* floats_of(const Tensor& tensor) { return reinterpret_cast<float*>(tensor.data); }
inline float* floats_of(std::byte* memory) { return reinterpret_cast<float*>(memory); }

/// Whether the last axis of `tensor` is adjacent in memory.
bool has_rows(const Tensor& tensor);

/// Whether no tensor is empty, and the output, input 0 and the epilogue are planes over the last
/// two axes.
bool has_any_planes(const Step& step);
/// Those, and every tensor is f32.
bool has_planes(const Step& step);

/// The plane at `index`, whose last two coordinates are 0.
template <class T = float>
PlaneOf<T> plane_of(const Tensor& tensor, const Dims& index = {}, const Strip& strip = {}) {
  const int last = tensor.rank - 1;
  const bool is_in_strip = strip.data != nullptr;
  return {reinterpret_cast<T*>(is_in_strip ? strip.data : tensor.data),
          last > 0 && tensor.shape[last - 1] > 1 ? tensor.strides[last - 1] : 0,
          tensor.shape[last] > 1 && tensor.strides[last] == 0,
          tensor.offset_of(index) - (is_in_strip ? strip.first : 0)};
}

/// A residual is left to the later stages if the kernel's head cannot `take_residual`.
Epilogue epilogue_of(const Step& step, const Dims& index = {}, const Strip& strip = {},
                     bool take_residual = true);

/// Whether the stages after the head have no operand under the output, which they would find
/// overwritten.
bool can_finish_in_place(const Step& step);

/// A kernel that stores its result before it applies any stage would overwrite such an operand.
bool has_operand_under_output(const Step& step);

void fill_with_zeros(const Routines& routines, const Plane& plane, int rows, int columns);

/// The coordinates of matrix `index` of a tensor.
Dims matrix_at(const Tensor& tensor, int64_t index);

/// Calls `visit(matrix, its rows)` for rows that are counted through matrices of `height`.
template <class Visit>
void for_each_matrix(Range rows, int64_t height, const Visit& visit) {
  for (int64_t matrix = rows.first / height; matrix * height < rows.end; ++matrix) {
    visit(matrix, Range{std::max<int64_t>(rows.first - matrix * height, 0),
                        std::min(rows.end - matrix * height, height)});
  }
}

/// With a line for each row of the output and input 0.
Banding banding_of_rows(const Step& step, int64_t work);
/// The same, but a step of one axis has a line for each element.
Banding banding_of_elements(const Step& step, int64_t work);
/// With the lines of the images.
Banding banding_of_images(const PixelStep& pixels, int64_t work);

/// `count` lines of an image of the input, `step` apart from line `top` on.
template <class T>
LinesOf<T> lines_of(const PixelStep& pixels, const PlaneOf<T>& input, int64_t image, int64_t top,
                    int count, int64_t step = 1) {
  LinesOf<T> lines{{}, input.row_stride, -pixels.window[1].pad_begin, pixels.width};
  for (int64_t index = 0, y = top; index < count; ++index, y += step) {
    if (y >= 0 && y < pixels.height)
      lines.starts[index] = input.at((image * pixels.height + y) * pixels.width, 0);
  }
  return lines;
}

/// Writes some columns of a right operand as [depth][whole vectors of columns]. The operand is
/// [..., columns, depth].
void pack_columns(const Routines& routines, const Tensor& right, const Dims& matrix, Range columns,
                  float* to);
/// The same as a panel for `Routines::multiply`, whose left operand has `taps`. Gives the floats of
/// each tap.
ptrdiff_t pack_panel(const Routines& routines, const Tensor& right, const Dims& matrix,
                     Range columns, int taps, float* to);

/// Tells apart the packed forms of one constant.
uint64_t format_of(const Routines& routines, const Tensor& weights, int32_t variant,
                   int32_t taps = 1);

}  // namespace pipit::simd
