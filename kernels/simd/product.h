// Matrix products, and convolutions as products whose rows are gathered tap by tap. A block of
// rows goes through one panel of columns at a time.
#pragma once

#include "kernels/simd/kernel_of.h"
#include "kernels/simd/taps.h"

namespace pipit::simd {

inline constexpr int64_t most_taps = 1024;
/// Weights of up to this many floats stay in L2, so blocks are small enough for L1. Larger ones are
/// read again for each block, so blocks are as large as L2 allows.
inline constexpr int64_t resident_weights = 64 << 10;
inline constexpr int64_t small_block = 6 << 10, large_block = 80 << 10;

/// One block of rows and one panel of columns.
template <class T>
struct Multiplication {
  LeftOf<T> left;
  const float* panel;
  Block block;
  Ahead ahead;
  float* scratch;
};

/// `Arithmetic` packs and multiplies one type of factors; FloatArithmetic describes its members.
/// Packed sizes count words of four bytes, as floats.
template <class Arithmetic>
class Product : public Planned {
  using Element = typename Arithmetic::Element;

 public:
  Product(const Step& step, const DeviceContext& context)
      : Planned(context), arithmetic_(context), groups_(step.groups) {
    const auto pixels = step.op == Op::matmul ? as_convolution(step) : by_pixels(step);
    if (!pixels || int64_t{pixels->window[0].size} * pixels->window[1].size > most_taps) return;
    pixels_ = *pixels;
    if (step.op == Op::matmul) pixels_.step.groups = groups_ = 1;
    const Tensor &output = pixels_.step.output(), &right = pixels_.step.inputs[1];
    const int rank = output.rank;
    rows_ = output.shape[rank - 2];
    columns_ = output.shape[rank - 1] / groups_;
    const TapTable<Element> outline(pixels_, 0);
    const Fit fit = arithmetic_.plan(pixels_.step, outline.depth(groups_));
    if (fit == Fit::no) return;
    depth_ = arithmetic_.words_for(outline.count(), outline.depth(groups_));
    for (int axis = 0; axis < rank - 2; ++axis) shares_right_ &= !right.varies_along(axis);

    const int64_t channels = pixels_.step.inputs[0].shape[rank - 1];
    const int64_t fitting = int64_t{4 / sizeof(Element)} *
                            (is_resident() ? small_block / (channels + output.shape[rank - 1])
                                           : large_block / (channels * pixels_.window[1].stride));
    block_rows_ = std::min(
        std::clamp<int64_t>(fitting / tile_rows, is_resident() ? 1 : 2, is_resident() ? 4 : 16) *
            tile_rows,
        rows_);
    taps_ = TapTable<Element>(pixels_, block_rows_);

    const int64_t work = product(output.shape, rank - 1) * packed_size();
    // oneDNN fills its vectors with several narrow groups at once.
    offer_bands(groups_ > 1 && columns_ < lanes() ? Fit::reluctant : fit,
                step.op == Op::matmul ? banding_of_rows(pixels_.step, work)
                                      : banding_of_images(pixels_, work),
                taps_.scratch_floats() + own_scratch() +
                    (packs_once() ? 0 : std::min<int64_t>(panel_size(), width()) * depth_));
    line_rows_ = product(output.shape, rank - 1) / offer.banding.lines();
    if (!packs_once()) return;
    offer.packed_bytes = sizeof(float) * packed_size() * (shares_right_ ? 1 : matrices());
    offer.packed_format =
        format_of(routines, right, groups_, taps_.count()) ^ arithmetic_.format(pixels_.step);
  }

  void pack(DeviceContext& context) const {
    const int64_t count = (shares_right_ ? 1 : matrices()) * panel_count();
    share_out(context, count, 4 * offer.packed_bytes, [&](Range range, int /*task*/) {
      for (int64_t item = range.first; item < range.end; ++item) {
        const int64_t matrix = item / panel_count(), panel = item % panel_count();
        arithmetic_.pack(pixels_.step, matrix_at(pixels_.step.output(), matrix), columns_of(panel),
                         taps_.count(), packed_panel(matrix, panel));
      }
    });
  }

  void run(std::byte* scratch, DeviceContext& context) const {
    // A thread keeps its rows from step to step, unless the weights outweigh them.
    const int64_t rows = matrices() * rows_, uneven = -panel_count() % threads + threads;
    const bool by_columns = rows < 8 * threads ? panel_count() > 1
                                               : groups_ * columns_ > 2 * rows &&
                                                     uneven % threads * 10 <= panel_count();
    share_out(context, by_columns ? panel_count() : rows, offer.banding.work + 8 * packed_size(),
              [&](Range range, int task) {
                multiply(by_columns ? Range{0, rows} : range,
                         by_columns ? range : Range{0, panel_count()},
                         {.scratch = scratch_of(scratch, task)});
              });
  }

  void run_band(const Band& band) const {
    multiply({band.lines.first * line_rows_, band.lines.end * line_rows_}, {0, panel_count()},
             band);
  }

 private:
  /// What a block brings into the cache for later: the next panel, or the next block's place in
  /// memory.
  enum class Fetch { nothing, weights, output };

  int64_t lanes() const { return arithmetic_.geometry().lanes; }
  int64_t panel_size() const { return arithmetic_.geometry().panel; }
  int64_t own_scratch() const {
    return align_up(arithmetic_.scratch_floats(block_rows_, depth_), 16);
  }
  bool packs_once() const { return pixels_.step.inputs[1].storage == Storage::constant; }
  bool is_resident() const { return packs_once() && packed_size() <= resident_weights; }
  int64_t matrices() const {
    return product(pixels_.step.output().shape, pixels_.step.output().rank - 2);
  }
  /// Of one group.
  int64_t width() const { return align_up(columns_, lanes()); }
  int64_t group_panels() const { return divide_up(columns_, panel_size()); }
  int64_t panel_count() const { return groups_ * group_panels(); }
  int64_t packed_size() const { return groups_ * width() * depth_; }

  Range columns_of(int64_t panel) const {
    const int64_t group = groups_ > 1 ? panel / group_panels() : 0,
                  first = (panel - (group > 0 ? group * group_panels() : 0)) * panel_size();
    return {group * columns_ + first, group * columns_ + std::min(first + panel_size(), columns_)};
  }

  float* packed_panel(int64_t matrix, int64_t panel) const {
    const int64_t first = columns_of(panel).first,
                  padding = groups_ > 1 ? first / columns_ * (width() - columns_) : 0;
    return packed + (shares_right_ ? 0 : matrix * packed_size()) + (first + padding) * depth_;
  }

  void multiply(Range all_rows, Range panels, const Band& band) const {
    float* const scratch = floats_of(band.scratch);
    taps_.begin(scratch, static_cast<Element>(pixels_.step.inputs[0].grid.zero_point));
    for_each_matrix(all_rows, rows_, [&](int64_t matrix, Range rows) {
      const Dims index = matrix_at(pixels_.step.output(), matrix);
      const auto input = plane_of<Element>(pixels_.step.inputs[0], index, band.input);
      const auto target = arithmetic_.target_of(pixels_.step, index, band.output);
      for (int64_t first = rows.first, count = 0; first < rows.end; first += count) {
        // The last two blocks share the shortfall.
        const int64_t left = rows.end - first;
        count =
            left <= block_rows_ ? left : std::min(block_rows_, align_up(left / 2, tile_rows / 2));
        const Range block{first, first + count};
        Fetch fetch = first == rows.first || !is_resident() ? Fetch::weights : Fetch::output;
        if (fetch == Fetch::output &&
            (band.output.data != nullptr || offer.banding.line == 0 || block.end == rows.end))
          fetch = Fetch::nothing;
        multiply_block(matrix, block, panels, taps_.left_of(pixels_, input, block, scratch), target,
                       scratch + taps_.scratch_floats(), fetch);
      }
    });
  }

  void multiply_block(int64_t matrix, Range rows, Range panels, LeftOf<Element> left,
                      const typename Arithmetic::Target& target, float* spare, Fetch fetch) const {
    left = arithmetic_.prepared(left, rows.size(), spare);
    const auto block_of = [&](Range columns) {
      return Block{rows.first, columns.first, static_cast<int>(rows.size()),
                   static_cast<int>(columns.size())};
    };
    for (int64_t panel = panels.first; panel < panels.end; ++panel) {
      const Range columns = columns_of(panel);
      if (groups_ > 1) left.shift = columns.first / columns_ * left.depth;
      const float* right = spare + own_scratch();
      Ahead ahead;
      if (packs_once()) {
        right = packed_panel(matrix, panel);
        if (fetch == Fetch::weights) {
          ahead = {packed_panel(matrix, panel + 1 < panels.end ? panel + 1 : panels.first),
                   panel_size() * depth_};
        } else if (fetch == Fetch::output) {
          const Ahead far = arithmetic_.output_ahead(target, rows);
          const int64_t share = far.size / panels.size();
          ahead = {far.data + (panel - panels.first) * share, share};
        }
      } else {
        arithmetic_.pack(pixels_.step, matrix_at(pixels_.step.output(), matrix), columns,
                         taps_.count(), spare + own_scratch());
      }
      arithmetic_.multiply({left, right, block_of(columns), ahead, spare}, target);
      if (!is_resident()) arithmetic_.finish(target, block_of(columns));
    }
    if (is_resident())
      arithmetic_.finish(
          target, block_of({columns_of(panels.first).first, columns_of(panels.end - 1).end}));
  }

  Arithmetic arithmetic_;
  PixelStep pixels_;
  TapTable<Element> taps_;
  /// `columns_` are those of one group, and `depth_` counts a column's packed words.
  int64_t rows_ = 0, columns_ = 0, depth_ = 0, block_rows_ = 0, line_rows_ = 1;
  int32_t groups_;
  bool shares_right_ = true;
};

}  // namespace pipit::simd
