// Products of a quantized input with i8 weights, or with another quantized tensor as in attention.
#include <bit>
#include <cstring>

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
    const Tensor &right = step.inputs[1], &scales = step.inputs[2];
    const bool has_weights = has_scaled_weights(step) && right.storage == Storage::constant &&
                             has_rows(right) && scales.storage == Storage::constant &&
                             scales.varies_only_along(scales.rank - 1) &&
                             (has_rows(scales) || !scales.varies_along(scales.rank - 1));
    if (!(has_weights || (right.grid && step.inputs[0].grid)) || !has_byte_planes(step) ||
        depth < 4 || right.shape[right.rank - 1] > most_exact_depth)
      return Fit::no;
    // Its bytes become signed as they are packed.
    right_zero_point_ = right.grid ? right.grid.zero_point - 128 : 0;
    stages_ = {step, true};
    has_rest_ = stages_.has_rest(step);
    // oneDNN has dot products on some CPUs for which Highway has none.
    return routines_.has_dot_product ? Fit::preferred : Fit::reluctant;
  }

  static int64_t words_for(int64_t taps, int64_t depth) {
    return panel_rows + taps * divide_up(depth, 4);
  }
  int64_t scratch_floats(int64_t rows, int64_t /*words*/) const {
    return passes_floats() + (right_zero_point_ != 0 ? rows : 0);
  }
  uint64_t format(const Step& step) const { return stages_.format(step) + routines_.lanes; }

  void pack(const Step& step, const Dims& matrix, Range columns, int taps, float* to) const {
    const Tensor& right = step.inputs[1];
    const Grid grid = step.inputs[0].grid;
    const int64_t depth = right.shape[right.rank - 1] / taps,
                  width = align_up(columns.size(), routines_.lanes);
    std::fill_n(to, width * words_for(taps, depth), 0.0F);
    auto* const weights = reinterpret_cast<uint8_t*>(to + panel_rows * width);
    copy_weights(right, matrix, columns, taps, weights);

    std::array<int32_t, 64> sums{};
    const uint32_t flips = right.grid ? 0x80808080U : 0;
    for (int64_t row = 0; row < words_for(taps, depth) - panel_rows; ++row) {
      // The zeros that lead an overlapping word stay zeros.
      const int64_t leading = row % divide_up(depth, 4) == depth / 4 ? 4 - depth % 4 : 0;
      add_up(weights + 4 * row * width, flips >> (8 * leading) << (8 * leading),
             std::span(sums).first(columns.size()));
    }
    for (int64_t index = 0; index < columns.size(); ++index) {
      const int64_t column = columns.first + index;
      const int64_t first_sum = int64_t{routines_.left_shift - grid.zero_point} * sums[index] +
                                depth * grid.zero_point * right_zero_point_;
      to[first_sums * width + index] = std::bit_cast<float>(static_cast<int32_t>(first_sum));
      to[scales * width + index] =
          (right.grid ? right.grid.scale : *plane_of(step.inputs[2]).at(0, column)) * grid.scale *
          stages_.factor();
      to[biases * width + index] = stages_.bias_of(step, column);
      to[late_biases * width + index] = stages_.late_bias_of(step, column);
    }
  }

  static Target target_of(const Step& step, const Dims& matrix, const Strip& strip) {
    return {step, matrix, strip};
  }
  static Ahead output_ahead(const Target& /*target*/, Range /*rows*/) { return {}; }
  LeftOf<uint8_t> prepared(const LeftOf<uint8_t>& left, int64_t rows, float* scratch) const {
    if (right_zero_point_ != 0)
      routines_.sum_rows(left, static_cast<int>(rows), -right_zero_point_, row_terms(scratch));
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
      ByteHead head = stages_.head_at(target, block, work.scratch);
      if (right_zero_point_ != 0) head.row_terms = row_terms(work.scratch) + skipped;
      routines_.multiply(left, work.panel, head, block.rows, block.columns,
                         skipped == 0 ? work.ahead : Ahead{});
      if (has_rest_)
        passes_.run(target, stages_.rest(), block, {work.scratch, block.columns}, work.scratch);
    };
    has_rest_ ? Passes::for_each_piece(work.block, multiply_rows) : multiply_rows(work.block);
  }
  static void finish(const Target& /*target*/, const Block& /*block*/) {}

 private:
  int64_t passes_floats() const { return has_rest_ ? Passes::scratch_floats : 0; }
  int32_t* row_terms(float* scratch) const {
    return reinterpret_cast<int32_t*>(scratch + passes_floats());
  }

  /// As [four of the depth][column][4].
  void copy_weights(const Tensor& right, const Dims& matrix, Range columns, int taps,
                    uint8_t* to) const {
    const ptrdiff_t column_stride = right.strides[right.rank - 2],
                    stride = right.strides[right.rank - 1],
                    row = 4 * align_up(columns.size(), routines_.lanes);
    const int32_t depth = right.shape[right.rank - 1] / taps,
                  used = static_cast<int32_t>(columns.size()), left = depth % 4;
    const auto* from = reinterpret_cast<const uint8_t*>(right.data) + right.offset_of(matrix) +
                       columns.first * column_stride;
    for (int tap = 0; tap < taps; ++tap, from += depth * stride, to += divide_up(depth, 4) * row) {
      if (stride == 1) {
        for (ptrdiff_t column = 0; column < used; ++column) {
          for (ptrdiff_t word = 0; word < depth / 4; ++word)
            std::memcpy(to + word * row + 4 * column, from + column * column_stride + 4 * word, 4);
        }
      } else {
        routines_.copy(from, to,
                       {{depth / 4, used, 4}, {4 * stride, column_stride, stride}, {row, 4, 1}});
      }
      routines_.copy(from + (depth - left) * stride, to + depth / 4 * row + 4 - left,
                     {{left > 0 ? 1 : 0, used, left}, {0, column_stride, stride}, {0, 4, 1}});
    }
  }

  /// Flips bits of a row of words, and adds each word's signed bytes to its column's sum.
  static void add_up(uint8_t* words, uint32_t flips, std::span<int32_t> sums) {
    for (int32_t& sum : sums) {
      uint32_t word = 0;
      std::memcpy(&word, words, sizeof word);
      word ^= flips;
      std::memcpy(std::exchange(words, words + sizeof word), &word, sizeof word);
      for (const int shift : {0, 8, 16, 24}) sum += static_cast<int32_t>(word << shift) >> 24;
    }
  }

  const ByteRoutines& routines_;
  Passes passes_;
  HeadStages stages_;
  bool has_rest_ = false;
  int32_t right_zero_point_ = 0;
};

}  // namespace

constinit const Kernel pipit_simd_byte_direct =
    kernel_of<Product<ByteArithmetic>>(Op::convolution, "int8 direct");
constinit const Kernel pipit_simd_byte_matmul =
    kernel_of<Product<ByteArithmetic>>(Op::matmul, "int8 product");

}  // namespace pipit::simd
