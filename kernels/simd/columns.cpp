// Normalisation of each column of a matrix, as instance normalisation is in channels-last order.
#include <cmath>

#include "kernels/simd/kernel_of.h"
#include "kernels/simd/planes.h"

namespace pipit::simd {
namespace {

class NormalizeColumns : public Planned {
 public:
  NormalizeColumns(const Step& step, const DeviceContext& context) : Planned(context), step_(step) {
    const int rank = step.output().rank;
    // The rows may come in lines that are not evenly spaced.
    const bool has_lines = rank > 2 && step.axes == 3U << (rank - 3);
    if (rank < 2 || (step.axes != 1U << (rank - 2) && !has_lines) || !has_planes(step) ||
        has_operand_under_output(step))
      return;
    line_rows_ = step.output().shape[rank - 2];
    rows_ = line_rows_ * (has_lines ? step.output().shape[rank - 3] : 1);
    columns_ = step.output().shape[rank - 1];
    block_rows_ = std::clamp(4096 / columns_, 4, 256);
    offer = {.fit = Fit::preferred, .scratch_bytes = threads * task_bytes()};
  }

  void run(std::byte* scratch, DeviceContext& context) const {
    const int64_t work = 8 * rows_ * columns_;
    const int tasks = tasks_for(threads, rows_, work);
    for (int64_t first = 0; first < step_.output().elements() / columns_; first += rows_) {
      share_out(context, rows_, work, [&](Range rows, int task) {
        measure({first + rows.first, first + rows.end}, room_of(scratch, task));
      });
      const Room all = room_of(scratch, 0);
      for (int column = 0; column < columns_; ++column) {
        Moments& moments = all.moments[column];
        for (int task = 1; task < tasks; ++task)
          moments.include(room_of(scratch, task).moments[column]);
        all.means[column] = static_cast<float>(moments.mean);
        all.spreads[column] =
            static_cast<float>(1 / std::sqrt(moments.squares / moments.count + step_.epsilon));
      }
      share_out(context, rows_, work, [&](Range rows, int /*task*/) {
        apply({first + rows.first, first + rows.end}, all);
      });
    }
  }

 private:
  /// Of some of a column's elements. `squares` sums those of their deviations.
  struct Moments {
    double count = 0, mean = 0, squares = 0;

    void include(const Moments& other) {
      const double gap = other.mean - mean, share = other.count / (count + other.count);
      squares += other.squares + gap * gap * count * share;
      mean += gap * share;
      count += other.count;
    }
  };

  struct Room {
    Moments* moments;
    float *means, *spreads, *block;
  };

  size_t task_bytes() const {
    return align_up((sizeof(Moments) + sizeof(float) * (2 + block_rows_)) * columns_);
  }

  Room room_of(std::byte* scratch, int task) const {
    auto* const moments = reinterpret_cast<Moments*>(scratch + task * task_bytes());
    auto* const means = reinterpret_cast<float*>(moments + columns_);
    return {moments, means, means + columns_, means + 2 * ptrdiff_t{columns_}};
  }

  /// Calls `visit(its line's coordinates, block, its input)`.
  template <class Visit>
  void for_each_block(Range rows, const Visit& visit) const {
    for_each_matrix(rows, line_rows_, [&](int64_t line, Range own) {
      const Dims index = matrix_at(step_.output(), line);
      const Plane input = plane_of(step_.inputs[0], index);
      for (int64_t row = own.first; row < own.end; row += block_rows_)
        visit(index,
              Block{row, 0, static_cast<int>(std::min<int64_t>(block_rows_, own.end - row)),
                    columns_},
              Plane{input.at(row, 0), input.row_stride});
    });
  }

  /// To `output`, the deviations from the room's means and then `last`.
  static Epilogue centring(const Plane& output, const Room& room, const Epilogue::Later& last) {
    Epilogue epilogue{output};
    epilogue.rest.push_back({{Function::subtract}, false, {room.means}});
    epilogue.rest.push_back(last);
    return epilogue;
  }

  void measure(Range rows, const Room& room) const {
    std::fill_n(room.moments, columns_, Moments{});
    const Epilogue squares = centring({room.block, columns_}, room, {{Function::square}});
    for_each_block(rows, [&](const Dims& /*index*/, const Block& block, const Plane& from) {
      routines.fold(Reduction::sum, {from,
                                     {room.means},
                                     1,
                                     columns_,
                                     block.rows,
                                     from.row_stride,
                                     1 / static_cast<float>(block.rows)});
      routines.finish(squares, {0, 0, block.rows, columns_}, from);
      routines.fold(Reduction::sum,
                    {squares.output, {room.spreads}, 1, columns_, block.rows, columns_, 1});
      for (int column = 0; column < columns_; ++column)
        room.moments[column].include(
            {static_cast<double>(block.rows), room.means[column], room.spreads[column]});
    });
  }

  void apply(Range rows, const Room& room) const {
    for_each_block(rows, [&](const Dims& index, const Block& block, const Plane& from) {
      const Epilogue epilogue = epilogue_of(step_, index);
      routines.finish(
          centring(epilogue.output, room, {{Function::multiply}, false, {room.spreads}}), block,
          from);
      if (!step_.epilogue.empty())
        routines.finish(epilogue, block,
                        {epilogue.output.at(block.row, 0), epilogue.output.row_stride});
    });
  }

  Step step_;
  int64_t rows_ = 0, line_rows_ = 0;
  int32_t columns_ = 0, block_rows_ = 0;
};

}  // namespace

constinit const Kernel pipit_simd_normalize_columns =
    kernel_of<NormalizeColumns>(Op::normalize, "columns");

}  // namespace pipit::simd
