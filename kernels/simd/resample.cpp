// Resampling, as weighted sums of the rows that lie inside the resampled axis.
#include "kernels/scalar/operation.h"
#include "kernels/simd/kernel_of.h"
#include "kernels/simd/planes.h"
#include "schema/simplify.h"

namespace pipit::simd {
namespace {

constexpr int most_taps = 64;

class Resample : public Planned {
 public:
  Resample(const Step& step, const DeviceContext& context)
      : Planned(context), positions_(step.inputs[1]), weights_(step.inputs[2]) {
    // Without its tables, the step simplifies as any other that has one axis of its own.
    Step lanes = step;
    lanes.op = Op::cumulative_sum;
    lanes.inputs.count = 1;
    lanes = simplified(lanes);
    input_ = lanes.inputs[0];
    output_ = lanes.output();
    axis_ = lanes.axis;
    const bool has_inner_rows = axis_ < output_.rank - 1 && has_rows(input_) && has_rows(output_);
    columns_ = has_inner_rows ? output_.shape[output_.rank - 1] : 1;
    outer_rank_ = has_inner_rows ? output_.rank - 1 : output_.rank;
    bool is_f32 = weights_.type == DataType::f32;
    for_each_tensor(lanes, [&](const Tensor& tensor) {
      is_f32 &= tensor.type == DataType::f32 && tensor.elements() > 0;
    });
    if (is_f32 && positions_.shape[1] <= most_taps) offer.fit = Fit::preferred;
  }

  void run(std::byte* /*scratch*/, DeviceContext& context) const {
    share_out(context, output_.elements() / columns_, 16 * output_.elements(),
              [&](Range range, int /*task*/) {
                Dims index =
                    scalar::unravel(static_cast<int32_t>(range.first), output_.shape, outer_rank_);
                for (int64_t row = range.first; row < range.end; ++row) {
                  blend(index);
                  for (int axis = outer_rank_ - 1;
                       axis >= 0 && ++index[axis] == output_.shape[axis]; --axis)
                    index[axis] = 0;
                }
              });
  }

 private:
  void blend(const Dims& index) const {
    std::array<const float*, most_taps> rows;
    std::array<float, most_taps> weights;
    const int32_t at = index[axis_];
    int32_t start = 0;
    for (int axis = 0; axis < outer_rank_; ++axis)
      start += axis == axis_ ? 0 : index[axis] * input_.strides[axis];
    int count = 0;
    for (int32_t tap = 0; tap < positions_.shape[1]; ++tap) {
      const int32_t position = reinterpret_cast<const int32_t*>(
          positions_.data)[at * positions_.strides[0] + tap * positions_.strides[1]];
      // Only a damaged file has a position outside the input.
      rows[count] = floats_of(input_) + start +
                    std::clamp(position, 0, input_.shape[axis_] - 1) * input_.strides[axis_];
      weights[count] = floats_of(weights_)[at * weights_.strides[0] + tap * weights_.strides[1]];
      if (weights[count] != 0) ++count;
    }
    routines.blend(rows.data(), weights.data(), count,
                   floats_of(output_) + output_.offset_of(index), columns_);
  }

  Tensor positions_, weights_, input_, output_;
  int axis_ = 0, outer_rank_ = 0;
  int32_t columns_ = 1;
};

}  // namespace

constinit const Kernel pipit_simd_resample = kernel_of<Resample>(Op::resample, "rows");

}  // namespace pipit::simd
