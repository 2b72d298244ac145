// ArgMax and ArgMin along rows, as a segmentation model ends: many short rows of class scores.
#include "kernels/simd/kernel_of.h"
#include "kernels/simd/planes.h"
#include "schema/groups.h"
#include "schema/simplify.h"

namespace pipit::simd {
namespace {

uint64_t start_of(const Tensor& tensor) {
  int64_t below = 0;
  for (int axis = 0; axis < tensor.rank; ++axis)
    below -= int64_t{tensor.shape[axis] - 1} * std::min(tensor.strides[axis], 0);
  return tensor.offset - below * element_bytes(tensor.type);
}

bool may_overlap(const Tensor& tensor, const Tensor& input) {
  return tensor.storage == input.storage && start_of(tensor) < reach_of(input) &&
         start_of(input) < reach_of(tensor);
}

class Best : public Planned {
 public:
  Best(const Step& step, const DeviceContext& context) : Planned(context), step_(step) {
    const Tensor& input = step.inputs[0];
    if (input.type != DataType::f32 || input.strides[step.axis] != 1 ||
        step.output().shape[step.axis] != 1)
      return;
    // The search goes on until it meets the row's peak again, so no thread may overwrite that.
    if (may_overlap(step.output(), input) || may_overlap(step.outputs[1], input)) return;
    // It simplifies as a reduction does, which leaves the rows last.
    step_.op = Op::reduce;
    step_.axes = 1U << step.axis;
    step_ = simplified(step_);
    const int rank = step_.output().rank;
    if (rank > 1 && step_.axes == 1U << (rank - 1)) offer.fit = Fit::preferred;
  }

  void run(std::byte* /*scratch*/, DeviceContext& context) const {
    const Tensor &input = step_.inputs[0], &positions = step_.outputs[1];
    const int last = input.rank - 1;
    share_out(context, positions.elements(), 16 * input.elements(), [&](Range all, int /*task*/) {
      for_each_matrix(all, input.shape[last - 1], [&](int64_t matrix, Range rows) {
        const Dims index = matrix_at(input, matrix);
        const Plane from = plane_of(input, index), values = plane_of(step_.output(), index);
        int64_t* const places =
            reinterpret_cast<int64_t*>(positions.data) + positions.offset_of(index);
        for (int64_t row = rows.first; row < rows.end; ++row) {
          const int place = routines.find_best(from.at(row, 0), input.shape[last],
                                               step_.reduction == Reduction::maximum);
          places[row * positions.strides[last - 1]] = place;
          *values.at(row, 0) = *from.at(row, place);
        }
      });
    });
  }

 private:
  Step step_;
};

}  // namespace

constinit const Kernel pipit_simd_best = kernel_of<Best>(Op::top_k, "rows");

}  // namespace pipit::simd
