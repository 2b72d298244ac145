// Element-wise steps on quantized tensors, look-ups and copies of bytes.
#include "kernels/scalar/quantized.h"
#include "kernels/simd/byte_stages.h"
#include "kernels/simd/copy.h"

namespace pipit::simd {
namespace {

/// Calls `visit(matrix, block)` for the lines that `banding_of_elements` counts.
template <class Visit>
void for_each_block(const Tensor& output, Range lines, const Visit& visit) {
  if (output.rank == 1)
    return visit(Dims{}, Block{0, lines.first, 1, static_cast<int>(lines.size())});
  for_each_matrix(lines, output.shape[output.rank - 2], [&](int64_t matrix, Range rows) {
    visit(matrix_at(output, matrix),
          Block{rows.first, 0, static_cast<int>(rows.size()), output.shape[output.rank - 1]});
  });
}

class ByteElementwise : public Planned {
 public:
  ByteElementwise(const Step& step, const DeviceContext& context)
      : Planned(context), own_(byte_routines_for(context)), passes_(context), step_(step) {
    if (!has_quantized_tensor(step) || !has_byte_planes(step)) return;
    offer_bands(
        Fit::preferred,
        banding_of_elements(step, step.output().elements() * 3 * (step.epilogue.size() + 1)),
        Passes::scratch_floats);
  }

  void run_band(const Band& band) const {
    float* const scratch = floats_of(band.scratch);
    for_each_block(step_.output(), band.lines, [&](const Dims& matrix, const Block& block) {
      if (is_combination()) {
        combine(matrix, block, band);
        return;
      }
      Passes::for_each_piece(block, [&](const Block& piece) {
        passes_.run({step_, matrix, band.output}, 0, piece,
                    read_input(matrix, band.input, piece, scratch), scratch);
      });
    });
  }

 private:
  /// A residual or a gate, which takes one pass.
  bool is_combination() const {
    const auto& stages = step_.epilogue;
    const bool has_two_grids =
        !stages.empty() &&
        (stages[0].function == Function::add || stages[0].function == Function::multiply) &&
        stages[0].operand.grid && has_rows(stages[0].operand);
    return has_two_grids && step_.inputs[0].grid && step_.output().grid &&
           (stages.size() == 1 || (stages.size() == 2 && stages[1].function == Function::relu));
  }

  void combine(const Dims& matrix, const Block& block, const Band& band) const {
    const Tensor &a = step_.inputs[0], &b = step_.epilogue[0].operand, &to = step_.output();
    own_.combine(
        {plane_at<uint8_t>(a, matrix, band.input, block), plane_at<uint8_t>(b, matrix, {}, block),
         plane_at<uint8_t>(to, matrix, band.output, block), a.grid, b.grid, to.grid,
         step_.epilogue[0].function == Function::multiply,
         static_cast<float>(step_.epilogue.size() > 1 ? to.grid.zero_point : 0)},
        block.rows, block.columns);
  }

  /// A row that is broadcast may not lie where the passes write.
  Plane read_input(const Dims& matrix, const Strip& strip, const Block& piece,
                   float* scratch) const {
    const Plane input = passes_.read(step_.inputs[0], matrix, strip, piece, scratch);
    if (input.data != scratch || input.row_stride != 0) return input;
    routines.copy(scratch, scratch + piece.columns,
                  {{1, piece.rows - 1, piece.columns}, {0, 0, 1}, {0, piece.columns, 1}});
    return {scratch, piece.columns};
  }

  const ByteRoutines& own_;
  Passes passes_;
  Step step_;
};

class LookUp : public Planned {
 public:
  LookUp(const Step& step, const DeviceContext& context)
      : Planned(context),
        own_(byte_routines_for(context)),
        from_(step.inputs[0]),
        to_(step.output()) {
    const Tensor& table = step.inputs[1];
    if (!from_.grid || !to_.grid || !has_any_planes(step) || table.storage != Storage::constant)
      return;
    offer_bands(Fit::preferred, banding_of_elements(step, 2 * to_.elements()));
    for (int32_t byte = 0; byte < std::ssize(table_); ++byte)
      table_[byte] =
          scalar::Quantized::byte_on(to_.grid, floats_of(table)[table.offset_of({byte})]);
  }

  void run_band(const Band& band) const {
    for_each_block(to_, band.lines, [&](const Dims& matrix, const Block& block) {
      own_.look_up(plane_at<uint8_t>(from_, matrix, band.input, block), table_.data(),
                   plane_at<uint8_t>(to_, matrix, band.output, block), block.rows, block.columns);
    });
  }

 private:
  const ByteRoutines& own_;
  Tensor from_, to_;
  std::array<uint8_t, 256> table_{};
};

}  // namespace

constinit const Kernel pipit_simd_byte_elementwise =
    kernel_of<ByteElementwise>(Op::elementwise, "int8 rows");
constinit const Kernel pipit_simd_look_up = kernel_of<LookUp>(Op::look_up, "table");
constinit const Kernel pipit_simd_byte_copy =
    kernel_of<Copy<uint8_t, byte_routines_for>>(Op::copy, "byte boxes");

}  // namespace pipit::simd
