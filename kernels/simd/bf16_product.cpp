// Products whose factors are rounded to bf16 on their way in. Tensors and sums stay f32.
#include "kernels/simd/bf16_routines.h"
#include "kernels/simd/float_arithmetic.h"

namespace pipit::simd {
namespace {

class Bf16Arithmetic : public FloatArithmetic {
 public:
  explicit Bf16Arithmetic(const DeviceContext& context)
      : FloatArithmetic(context), own_(bf16_routines_for(context)) {}

  Fit plan(const Step& step, int64_t depth) const {
    // With less, rounding the factors costs more than it saves.
    constexpr int fewest_columns = 32, fewest_rows = 32, least_depth = 16;
    const Tensor& right = step.inputs[1];
    const bool suits =
        step.may_use_bf16 && own_ != nullptr && step.groups == 1 &&

        right.shape[right.rank - 2] >= fewest_columns && depth >= least_depth &&
        (right.storage == Storage::constant || step.output().shape[right.rank - 2] >= fewest_rows);
    return suits ? FloatArithmetic::plan(step, depth) : Fit::no;
  }
  static int64_t words_for(int64_t taps, int64_t depth) { return taps * divide_up(depth, 2); }
  static int64_t scratch_floats(int64_t rows, int64_t words) { return rows * words; }

  void pack(const Step& step, const Dims& matrix, Range columns, int taps, float* to) const {
    const Tensor& right = step.inputs[1];
    const ptrdiff_t column_stride = right.strides[right.rank - 2],
                    stride = right.strides[right.rank - 1];
    const float* const weights =
        floats_of(right) + right.offset_of(matrix) + columns.first * column_stride;
    const int64_t depth = right.shape[right.rank - 1] / taps,
                  width = align_up(columns.size(), routines.lanes);
    std::fill_n(to, width * words_for(taps, depth), 0.0F);
    // A block of words at a time: rounded along the depth, and then turned.
    constexpr int side = 32;
    std::array<float, size_t{64} * side> block;
    std::array<float, 2 * block.size()> gathered;
    for (int tap = 0; tap < taps; ++tap) {
      for (int64_t first = 0; first < depth; first += 2 * side) {
        const int count = std::min<int>(2 * side, static_cast<int>(depth - first)),
                  words = (count + 1) / 2, used = static_cast<int>(columns.size());
        Left rows{.data = weights + (tap * depth + first) * stride,
                  .row_stride = column_stride,
                  .depth = count};
        if (stride != 1) {
          routines.copy(rows.data, gathered.data(),
                        {{1, used, count}, {0, column_stride, stride}, {0, count, 1}});
          rows = {.data = gathered.data(), .row_stride = count, .depth = count};
        }
        own_->round_rows(rows, used, block.data());
        routines.copy(block.data(), to, {{1, words, used}, {0, 1, words}, {0, width, 1}});
        to += words * width;
      }
    }
  }

  Left prepared(const Left& left, int64_t rows, float* scratch) const {
    own_->round_rows(left, static_cast<int>(rows), scratch);
    const auto words = static_cast<int>(words_for(left.taps, left.depth));
    return {.data = scratch, .row_stride = words, .depth = words};
  }

  void multiply(const Multiplication<float>& work, const Target& target) const {
    own_->multiply(work.left, work.panel, target, work.block, work.ahead);
  }

 private:
  const Bf16Routines* own_;
};

}  // namespace

constinit const Kernel pipit_simd_bf16_direct =
    kernel_of<Product<Bf16Arithmetic>>(Op::convolution, "bf16 direct");
constinit const Kernel pipit_simd_bf16_matmul =
    kernel_of<Product<Bf16Arithmetic>>(Op::matmul, "bf16 product");

}  // namespace pipit::simd
