// The epilogue of a step in which some tensors are quantized.
#pragma once

#include "kernels/simd/byte_routines.h"
#include "kernels/simd/planes.h"

namespace pipit::simd {

/// Whether the output and the stages' operands are planes of f32 or of quantized bytes.
bool has_byte_planes(const Step& step);

/// The plane of a tensor's matrix from a block's corner on.
template <class T>
PlaneOf<T> plane_at(const Tensor& tensor, const Dims& matrix, const Strip& strip,
                    const Block& block) {
  const PlaneOf<T> plane = plane_of<T>(tensor, matrix, strip);
  return {plane.at(block.row, block.column), plane.row_stride, plane.is_uniform_along_rows};
}

/// Applies the stages from `first` on as passes over f32 in scratch, and stores the result.
class Passes {
 public:
  /// The most values at a time. They and an operand's stay in L1.
  static constexpr int piece = 3072, scratch_floats = 2 * piece;

  explicit Passes(const DeviceContext& context)
      : routines_(routines_for(context)), byte_routines_(byte_routines_for(context)) {}

  /// One matrix of the step's output.
  struct Place {
    const Step& step;
    Dims matrix;
    Strip strip;
  };

  /// `values` start at the block, which has at most `piece`. They may lie at the start of scratch.
  void run(const Place& place, int first, const Block& block, Plane values, float* scratch) const;

  /// The block of `tensor` as f32: where it lies, or else in `room`.
  Plane read(const Tensor& tensor, const Dims& matrix, const Strip& strip, const Block& block,
             float* room) const;

  /// Calls `visit` with parts of `block` that have at most `piece` values.
  template <class Visit>
  static void for_each_piece(const Block& block, const Visit& visit) {
    const int columns = std::min(block.columns, piece), rows = piece / columns;
    for (ptrdiff_t row = 0; row < block.rows; row += rows) {
      for (ptrdiff_t column = 0; column < block.columns; column += columns) {
        visit(Block{block.row + row, block.column + column, std::min<int>(rows, block.rows - row),
                    std::min<int>(columns, block.columns - column)});
      }
    }
  }

 private:
  const Routines& routines_;
  const ByteRoutines& byte_routines_;
};

/// The first stages of a product, which become a scale and a bias for each column and a ByteHead:
/// roundings, with biases, a quantized residual and bounds between them.
class HeadStages {
 public:
  HeadStages() = default;
  /// A head that is not `full` takes no rounding or residual.
  HeadStages(const Step& step, bool is_full);

  /// The first stage that is left to passes. If there is one, the head writes f32 for them.
  int rest() const { return rest_; }
  bool has_rest(const Step& step) const { return rest_ < step.epilogue.size(); }

  /// A column's sum of real products times `factor()`, plus this, is what the head starts from.
  float bias_of(const Step& step, int64_t column) const { return biases_[0].at(step, column); }
  /// In place of the first rounding's shift.
  float late_bias_of(const Step& step, int64_t column) const { return biases_[1].at(step, column); }
  float factor() const { return biases_[0].factor; }
  /// Changes with anything that those depend on.
  uint64_t format(const Step& step) const;

  /// With stages left to passes, it writes `block` densely to `scratch`.
  ByteHead head_at(const Passes::Place& place, const Block& block, float* scratch) const;

 private:
  /// A stage that adds a constant for each column, if its index is not negative.
  struct Bias {
    int stage = -1;
    float factor = 1, shift = 0;

    float at(const Step& step, int64_t column) const;
  };

  ByteHead head_;
  std::array<Bias, 2> biases_;
  int residual_ = -1, rest_ = 0;
};

}  // namespace pipit::simd
