// The epilogue of a step in which some tensors are quantized.
#pragma once

#include "kernels/simd/byte_routines.h"
#include "kernels/simd/planes.h"

namespace pipit::simd {

/// Whether the output and the stages' operands are planes of f32 or of quantized bytes.
bool has_byte_planes(const Step& step);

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
/// a bias, a rounding, a quantized residual, and bounds after any of them.
class HeadStages {
 public:
  HeadStages() = default;
  /// A head that is not `full` takes no rounding or residual.
  HeadStages(const Step& step, bool is_full);

  /// The first stage that is left to passes. If there is one, the head writes f32 for them.
  int rest() const { return rest_; }
  bool has_rest(const Step& step) const { return rest_ < step.epilogue.size(); }

  /// A column's sum of real products times `factor()`, plus this, is what the head starts from.
  float bias_of(const Step& step, int64_t column) const;
  float factor() const { return factor_; }
  /// Changes with anything that those two depend on.
  uint64_t format(const Step& step) const;

  /// With stages left to passes, it writes `block` densely to `scratch`.
  ByteHead head_at(const Passes::Place& place, const Block& block, float* scratch) const;

 private:
  ByteHead head_;
  float factor_ = 1, shift_ = 0;
  int bias_ = -1, residual_ = -1, rest_ = 0;
};

}  // namespace pipit::simd
