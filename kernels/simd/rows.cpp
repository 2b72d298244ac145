// Steps that go row by row: element-wise chains, softmax, normalisation and means.
#include "kernels/scalar/operation.h"
#include "kernels/simd/kernel_of.h"

namespace pipit::simd {
namespace {

class Rows : public Planned {
 public:
  Rows(const Step& step, const DeviceContext& context) : Planned(context), step_(step) {
    const int last = step.output().rank - 1;
    const bool is_along_rows =
        step.op == Op::elementwise ||
        (step.op == Op::softmax ? step.axis == last : step.axes == 1U << last);
    if (!is_along_rows || !has_planes(step) || !has_rows(step.inputs[0])) return;
    columns_ = step.output().shape[last];
    rows_ = last > 0 ? step.output().shape[last - 1] : 1;
    const bool normalizes = step.op == Op::normalize || step.op == Op::rms_normalize;
    if (normalizes) offer.scratch_bytes = sizeof(float) * threads * align_up<size_t>(columns_);
    offer.fit =
        step.op == Op::elementwise || columns_ >= routines.lanes ? Fit::preferred : Fit::reluctant;
  }

  void run(float* scratch, DeviceContext& context) const {
    const Tensor& output = step_.output();
    if (step_.op == Op::elementwise && output.rank == 1) {
      share_out(context, columns_, 4 * int64_t{columns_}, [&](Range range, int /*task*/) {
        routines.finish(epilogue_of(step_),
                        {0, range.first, 1, static_cast<int>(range.end - range.first)},
                        floats_of(step_.inputs[0]) + range.first, 0);
      });
      return;
    }
    share_out(
        context, output.elements() / columns_, 4 * output.elements(), [&](Range lines, int task) {
          for (int64_t line = lines.first, count = 0; line < lines.end; line += count) {
            const Dims index =
                scalar::unravel(static_cast<int32_t>(line / rows_), output.shape, output.rank - 2);
            count = std::min(rows_ - line % rows_, lines.end - line);
            run_block(index, {line % rows_, 0, static_cast<int>(count), columns_}, scratch, task);
          }
        });
  }

 private:
  void run_block(const Dims& index, const Block& block, float* scratch, int task) const {
    const Plane input = plane_of(step_.inputs[0], index);
    const Epilogue epilogue = epilogue_of(step_, index);
    if (step_.op == Op::elementwise) {
      routines.finish(epilogue, block, input.at(block.row, 0), input.row_stride);
      return;
    }
    for (ptrdiff_t row = block.row; row < block.row + block.rows; ++row) {
      if (step_.op == Op::softmax) {
        routines.softmax(input.at(row, 0), epilogue.output.at(row, 0), columns_);
        continue;
      }
      float* const normal = scratch + task * align_up<size_t>(columns_);
      routines.normalize(input.at(row, 0), normal, columns_, step_.op == Op::normalize,
                         step_.epsilon);
      routines.finish(epilogue, {row, 0, 1, columns_}, normal, 0);
    }
  }

  Step step_;
  int32_t rows_ = 1, columns_ = 0;
};

/// The mean of [batch, pixels, channels] over its pixels, as a global pool has it.
class PixelMean : public Planned {
 public:
  PixelMean(const Step& step, const DeviceContext& context) : Planned(context), step_(step) {
    const int rank = step.output().rank;
    if (step.reduction != Reduction::mean || rank < 2 || step.axes != 1U << (rank - 2) ||
        !has_planes(step) || !has_rows(step.inputs[0]))
      return;
    offer.fit = Fit::preferred;
  }

  void run(float* /*scratch*/, DeviceContext& context) const {
    const Tensor &input = step_.inputs[0], &output = step_.output();
    const int32_t pixels = input.shape[input.rank - 2], channels = input.shape[input.rank - 1];
    const int64_t strips = divide_up(channels, routines.panel);
    share_out(
        context, output.elements() / channels * strips, input.elements(),
        [&](Range range, int /*task*/) {
          for (int64_t item = range.first; item < range.end; ++item) {
            const Dims index =
                scalar::unravel(static_cast<int32_t>(item / strips), output.shape, output.rank - 2);
            const int64_t first = item % strips * routines.panel;
            const Plane image = plane_of(input, index);
            routines.average(image.at(0, first), image.row_stride, pixels,
                             plane_of(output, index).at(0, first),
                             static_cast<int>(std::min<int64_t>(routines.panel, channels - first)));
          }
        });
  }

 private:
  Step step_;
};

}  // namespace

constinit const Kernel elementwise = kernel_of<Rows>(Op::elementwise, "chain");
constinit const Kernel reduce = kernel_of<PixelMean>(Op::reduce, "mean");
constinit const Kernel softmax = kernel_of<Rows>(Op::softmax, "rows");
constinit const Kernel normalize = kernel_of<Rows>(Op::normalize, "rows");
constinit const Kernel rms_normalize = kernel_of<Rows>(Op::rms_normalize, "rows");

}  // namespace pipit::simd
