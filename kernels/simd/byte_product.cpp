// Products of a quantized input and i8 weights.
#include <cstring>
#include <numeric>

#include "kernels/simd/byte_stages.h"
#include "kernels/simd/product.h"

namespace pipit::simd {
namespace {

/// FloatArithmetic describes the members.
class ByteArithmetic {
 public:
  using Element = uint8_t;
  using Target = Passes::Place;

  explicit ByteArithmetic(const DeviceContext& context)
      : routines_(byte_routines_for(context)), passes_(context) {}

  const Geometry& geometry() const { return routines_; }

  Fit plan(const Step& step, int64_t depth) {
    if (!has_scaled_weights(step)) return Fit::no;
    const Tensor &right = step.inputs[1], &scales = step.inputs[2];
    if (!has_byte_planes(step) || depth < 4 || right.shape[right.rank - 1] > most_exact_depth ||
        right.storage != Storage::constant || !has_rows(right) ||
        scales.storage != Storage::constant || !scales.varies_only_along(scales.rank - 1))
      return Fit::no;
    stages_ = {step, true};
    has_rest_ = stages_.has_rest(step);
    // oneDNN has dot products on some CPUs for which Highway has none.
    return routines_.has_dot_product ? Fit::preferred : Fit::reluctant;
  }

  static int64_t words_for(int64_t taps, int64_t depth) {
    return panel_rows + taps * divide_up(depth, 4);
  }
  int64_t scratch_floats(int64_t /*rows*/, int64_t /*words*/) const {
    return has_rest_ ? Passes::scratch_floats : 0;
  }
  uint64_t format(const Step& step) const { return stages_.format(step) + routines_.lanes; }

  void pack(const Step& step, const Dims& matrix, Range columns, int taps, float* to) const {
    const Tensor& right = step.inputs[1];
    const Grid grid = step.inputs[0].grid;
    const int64_t depth = right.shape[right.rank - 1] / taps,
                  width = align_up(columns.size(), routines_.lanes);
    std::fill_n(to, width * words_for(taps, depth), 0.0F);
    for (int64_t column = columns.first; column < columns.end; ++column, ++to) {
      const int8_t* from = plane_of<int8_t>(right, matrix).at(column, 0);
      const int32_t first_sum =
          (routines_.left_shift - grid.zero_point) * std::accumulate(from, from + taps * depth, 0);
      std::memcpy(to + first_sums * width, &first_sum, sizeof first_sum);
      to[scales * width] = *plane_of(step.inputs[2]).at(0, column) * grid.scale * stages_.factor();
      to[biases * width] = stages_.bias_of(step, column);

      float* word = to + panel_rows * width;
      for (int tap = 0; tap < taps; ++tap) {
        for (int64_t left = depth; left >= 4; left -= 4, from += 4, word += width)
          std::memcpy(word, from, 4);
        if (const int64_t left = depth % 4; left > 0) {
          std::memcpy(reinterpret_cast<std::byte*>(std::exchange(word, word + width)) + 4 - left,
                      from, left);
          from += left;
        }
      }
    }
  }

  static Target target_of(const Step& step, const Dims& matrix, const Strip& strip) {
    return {step, matrix, strip};
  }
  static Ahead output_ahead(const Target& /*target*/, Range /*rows*/) { return {}; }
  static LeftOf<uint8_t> prepared(const LeftOf<uint8_t>& left, int64_t /*rows*/,
                                  float* /*scratch*/) {
    return left;
  }

  void multiply(const Multiplication<uint8_t>& work, const Target& target) const {
    const auto multiply_rows = [&](const Block& block) {
      LeftOf<uint8_t> left = work.left;
      const ptrdiff_t skipped = block.row - work.block.row;
      if (left.starts != nullptr) {
        left.starts += skipped;
      } else {
        left.data += skipped * left.row_stride;
      }
      routines_.multiply(left, work.panel, stages_.head_at(target, block, work.scratch), block.rows,
                         block.columns, skipped == 0 ? work.ahead : Ahead{});
      if (has_rest_)
        passes_.run(target, stages_.rest(), block, {work.scratch, block.columns}, work.scratch);
    };
    has_rest_ ? Passes::for_each_piece(work.block, multiply_rows) : multiply_rows(work.block);
  }
  static void finish(const Target& /*target*/, const Block& /*block*/) {}

 private:
  const ByteRoutines& routines_;
  Passes passes_;
  HeadStages stages_;
  bool has_rest_ = false;
};

}  // namespace

constinit const Kernel pipit_simd_byte_direct =
    kernel_of<Product<ByteArithmetic>>(Op::convolution, "int8 direct");
constinit const Kernel pipit_simd_byte_matmul =
    kernel_of<Product<ByteArithmetic>>(Op::matmul, "int8 product");

}  // namespace pipit::simd
