// Steps that go row by row: element-wise chains, softmax and normalisation.
#include "kernels/simd/kernel_of.h"
#include "kernels/simd/planes.h"

namespace pipit::simd {
namespace {

/// The floats of a block that stays in L1 between passes.
constexpr int block_size = 4096;

class Rows : public Planned {
 public:
  Rows(const Step& step, const DeviceContext& context) : Planned(context), step_(step) {
    const int last = step.output().rank - 1;
    const bool is_along_rows =
        step.op == Op::elementwise ||
        (step.op == Op::softmax ? step.axis == last : step.axes == 1U << last);
    if (!is_along_rows || !has_planes(step) || has_operand_under_output(step)) return;
    columns_ = step.output().shape[last];
    rows_ = last > 0 ? step.output().shape[last - 1] : 1;
    const int64_t passes = step.epilogue.size() + (step.op == Op::elementwise ? 0 : 3),
                  work = 5 * passes * step.output().elements();
    offer_bands(Fit::preferred,
                is_one_run() ? banding_of_elements(step, work) : banding_of_rows(step, work),
                turns_rows() ? block_size : 0);
  }

  void run_band(const Band& band) const {
    const auto planes_at = [&](int64_t matrix) {
      const Dims index = matrix_at(step_.output(), matrix);
      return std::pair{plane_of(step_.inputs[0], index, band.input),
                       epilogue_of(step_, index, band.output)};
    };
    if (is_one_run()) {
      const auto [input, epilogue] = planes_at(0);
      routines.finish(epilogue, {0, band.lines.first, 1, static_cast<int>(band.lines.size())},
                      {input.at(0, band.lines.first)});
      return;
    }
    const int64_t most =
        step_.op == Op::elementwise ? rows_ : std::max(block_size / align_up(columns_, 16), 8);
    for_each_matrix(band.lines, rows_, [&](int64_t matrix, Range rows) {
      const auto [input, epilogue] = planes_at(matrix);
      for (int64_t row = rows.first; row < rows.end; row += most) {
        run_block({input.at(row, 0), input.row_stride}, epilogue,
                  {row, 0, static_cast<int>(std::min(most, rows.end - row)), columns_},
                  floats_of(band.scratch));
      }
    });
  }

 private:
  bool is_one_run() const { return step_.op == Op::elementwise && step_.output().rank == 1; }
  /// Short rows fill vectors better as columns.
  bool turns_rows() const { return step_.op == Op::softmax && columns_ <= routines.lanes; }

  void run_block(const Plane& from, const Epilogue& epilogue, const Block& block,
                 float* scratch) const {
    const Plane to{epilogue.output.at(block.row, 0), epilogue.output.row_stride};
    if (step_.op == Op::elementwise) {
      routines.finish(epilogue, block, from);
    } else if (turns_rows()) {
      const Plane turned{scratch, block_size / 16};
      routines.copy(
          from.data, scratch,
          {{1, columns_, block.rows}, {0, 1, from.row_stride}, {0, turned.row_stride, 1}});
      routines.softmax_columns(turned, turned, columns_, block.rows);
      routines.copy(scratch, to.data,
                    {{1, block.rows, columns_}, {0, 1, turned.row_stride}, {0, to.row_stride, 1}});
    } else if (step_.op == Op::softmax) {
      routines.softmax_rows(from, to, block.rows, columns_);
    } else {
      routines.normalize(from, to, block.rows, columns_, step_.op == Op::normalize, step_.epsilon);
      if (!step_.epilogue.empty()) routines.finish(epilogue, block, to);
    }
  }

  Step step_;
  int32_t rows_ = 1, columns_ = 0;
};

/// Softmax along another axis than the one that is adjacent in memory.
class SoftmaxAcross : public Planned {
 public:
  SoftmaxAcross(const Step& step, const DeviceContext& context)
      : Planned(context), input_(step.inputs[0]), output_(step.output()) {
    const int rank = output_.rank;
    if (step.axis == rank - 1 || !has_planes(step)) return;
    for (Tensor* tensor : {&input_, &output_}) {
      std::swap(tensor->shape[step.axis], tensor->shape[rank - 2]);
      std::swap(tensor->strides[step.axis], tensor->strides[rank - 2]);
    }
    offer.fit = Fit::preferred;
  }

  void run(std::byte* /*scratch*/, DeviceContext& context) const {
    const int32_t rows = output_.shape[output_.rank - 2], columns = output_.shape[output_.rank - 1];
    share_out(context, output_.elements() / rows, 16 * output_.elements(),
              [&](Range all, int /*task*/) {
                for_each_matrix(all, columns, [&](int64_t matrix, Range own) {
                  const Dims index = matrix_at(output_, matrix);
                  const Plane from = plane_of(input_, index), to = plane_of(output_, index);
                  routines.softmax_columns({from.at(0, own.first), from.row_stride},
                                           {to.at(0, own.first), to.row_stride}, rows,
                                           static_cast<int>(own.size()));
                });
              });
  }

 private:
  Tensor input_, output_;
};

}  // namespace

constinit const Kernel pipit_simd_elementwise = kernel_of<Rows>(Op::elementwise, "rows");
constinit const Kernel pipit_simd_softmax = kernel_of<Rows>(Op::softmax, "rows");
constinit const Kernel pipit_simd_softmax_across = kernel_of<SoftmaxAcross>(Op::softmax, "columns");
constinit const Kernel pipit_simd_normalize = kernel_of<Rows>(Op::normalize, "rows");
constinit const Kernel pipit_simd_rms_normalize = kernel_of<Rows>(Op::rms_normalize, "rows");

}  // namespace pipit::simd
