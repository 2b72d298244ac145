#pragma once

#include "kernels/simd/product.h"

namespace pipit::simd {

/// What a Product needs of a type of factors, for f32.
class FloatArithmetic {
 public:
  using Element = float;
  /// Where the results of one matrix go, and what happens to them on the way.
  using Target = Epilogue;

  explicit FloatArithmetic(const DeviceContext& context) : routines(routines_for(context)) {}

  const Geometry& geometry() const { return routines; }
  /// `depth` is that of one tap.
  static Fit plan(const Step& step, int64_t /*depth*/) {
    return has_planes(step) && can_finish_in_place(step) ? Fit::preferred : Fit::no;
  }
  /// Of one packed column.
  static int64_t words_for(int64_t taps, int64_t depth) { return taps * depth; }
  static int64_t scratch_floats(int64_t /*rows*/, int64_t /*words*/) { return 0; }
  /// Of what else than the weights their packed form depends on.
  static uint64_t format(const Step& /*step*/) { return 0; }

  void pack(const Step& step, const Dims& matrix, Range columns, int taps, float* to) const {
    pack_panel(routines, step.inputs[1], matrix, columns, taps, to);
  }

  static Target target_of(const Step& step, const Dims& matrix, const Strip& strip) {
    return epilogue_of(step, matrix, strip);
  }
  /// The memory that the block after `rows` will touch.
  static Ahead output_ahead(const Target& target, Range rows) {
    const Plane& far = target.residual.row_stride > 0 ? target.residual : target.output;
    return {far.at(rows.end, 0), rows.size() * far.row_stride};
  }
  /// Once for a block, before its panels.
  static Left prepared(const Left& left, int64_t /*rows*/, float* /*scratch*/) { return left; }

  void multiply(const Multiplication<float>& work, const Target& target) const {
    routines.multiply(work.left, work.panel, target, work.block, work.ahead);
  }
  void finish(const Target& target, const Block& block) const {
    routines.finish_rest(target, block);
  }

 protected:
  const Routines& routines;
};

}  // namespace pipit::simd
