// Matrix products, and convolutions as products whose rows are gathered tap by tap.
#include "kernels/scalar/operation.h"
#include "kernels/simd/kernel_of.h"
#include "schema/pixels.h"

namespace pipit::simd {
namespace {

constexpr int most_taps = 256;
/// Up to this depth, a line of a window is read as one tap, or taps would be too short to pay.
constexpr int most_joined_depth = 256;
/// Panels are taken in groups of about this many bytes, which stay in L2 while the rows go by.
constexpr int64_t group_bytes = 192 << 10;

class Product : public Planned {
 public:
  Product(const Step& step, const DeviceContext& context) : Planned(context) {
    const auto pixels = step.op == Op::matmul ? as_convolution(step) : by_pixels(step);
    if (!pixels || step.groups > 1 || !has_planes(pixels->step) ||
        !has_rows(pixels->step.inputs[0]))
      return;
    pixels_ = *pixels;
    const Tensor &output = pixels_.step.output(), &right = pixels_.step.inputs[1];
    const int rank = output.rank;
    rows_ = output.shape[rank - 2];
    columns_ = output.shape[rank - 1];
    channels_ = pixels_.step.inputs[0].shape[rank - 1];
    depth_ = right.shape[rank - 1];
    if (depth_ / channels_ > most_taps) return;
    const WindowAxis& across = pixels_.window[1];
    joins_lines_ = across.size > 1 && across.dilation == 1 && depth_ <= most_joined_depth &&
                   pixels_.step.inputs[0].strides[0] == channels_;
    tap_depth_ = joins_lines_ ? across.size * channels_ : channels_;
    matrices_ = product(output.shape, rank - 2);
    for (int axis = 0; axis < rank - 2; ++axis) shares_right_ &= !right.varies_along(axis);

    const size_t packed_bytes = sizeof(float) * packed_size() * (shares_right_ ? 1 : matrices_);
    offer.scratch_bytes = sizeof(float) * zeros_size();
    (packs_once() ? offer.packed_bytes : offer.scratch_bytes) += packed_bytes;
    offer.packed_format = format_of(right, 0);
    // oneDNN is as fast on plain convolutions and single rows, and faster on first layers.
    const bool is_first_layer = depth_ > channels_ && channels_ < 8;
    const bool wins =
        rows_ > 1 && !is_first_layer && (step.op == Op::matmul || is_awkward(pixels_.step));
    offer.fit = wins ? Fit::preferred : Fit::reluctant;
  }

  void pack(DeviceContext& context) const { pack_into(packed, context); }

  void run(float* scratch, DeviceContext& context) const {
    std::fill_n(scratch, zeros_size(), 0.0F);
    float* const panels = packs_once() ? packed : scratch + zeros_size();
    if (!packs_once()) pack_into(panels, context);
    const int64_t tiles = divide_up(rows_, tile_rows),
                  work = matrices_ * rows_ * columns_ * depth_ / 4;
    // A thread keeps its rows from step to step, unless the weights outweigh them.
    const bool by_columns = matrices_ == 1 && columns_ > 2 * rows_ && panel_count() >= 2 * threads;
    share_out(context, by_columns ? panel_count() : matrices_ * tiles, work,
              [&](Range range, int /*task*/) {
                const Range all = by_columns ? Range{0, tiles} : range;
                for (int64_t matrix = all.first / tiles; matrix * tiles < all.end; ++matrix) {
                  multiply(matrix,
                           {std::max<int64_t>(all.first - matrix * tiles, 0),
                            std::min(all.end - matrix * tiles, tiles)},
                           by_columns ? range : Range{0, panel_count()},
                           panels + (shares_right_ ? 0 : matrix * packed_size()), scratch);
                }
              });
  }

 private:
  bool packs_once() const { return pixels_.step.inputs[1].storage == Storage::constant; }
  int64_t panel_count() const { return divide_up(columns_, routines.panel); }
  int64_t packed_size() const { return panel_count() * routines.panel * depth_; }
  /// What a tap in the padding reads.
  int64_t zeros_size() const { return pixels_.step.op == Op::matmul ? 0 : align_up(tap_depth_); }
  Dims index_of(int64_t matrix) const {
    return scalar::unravel(static_cast<int32_t>(matrix), pixels_.step.output().shape,
                           pixels_.step.output().rank - 2);
  }

  void pack_into(float* panels, DeviceContext& context) const {
    const int64_t count = (shares_right_ ? 1 : matrices_) * panel_count(),
                  size = routines.panel * depth_;
    share_out(context, count, 4 * count * size, [&](Range range, int /*task*/) {
      for (int64_t panel = range.first; panel < range.end; ++panel) {
        pack_panel(pixels_.step.inputs[1], index_of(panel / panel_count()), panel % panel_count(),
                   routines.panel, panels + panel * size);
      }
    });
  }

  /// Where the taps of one line of a window start. `line` is null in the padding. A joined line
  /// that crosses the image's edge is put together in `spare`.
  void find_line(const Plane& line, int64_t first, const float* zeros, const float**& start,
                 float*& spare) const {
    const WindowAxis& across = pixels_.window[1];
    const int64_t width = line.data != nullptr ? pixels_.width : 0;
    const auto pixel = [&](int64_t at) { return at >= 0 && at < width ? line.at(at, 0) : zeros; };
    const auto append = [&](const float* pointer) {
      *std::exchange(start, start + tile_rows) = pointer;
    };
    if (!joins_lines_) {
      for (int64_t tap = 0; tap < across.size; ++tap) append(pixel(first + tap * across.dilation));
    } else if (width == 0 || (first >= 0 && first + across.size <= width)) {
      append(pixel(first));
    } else {
      append(spare);
      for (int64_t tap = 0; tap < across.size; ++tap)
        spare = std::copy_n(pixel(first + tap), channels_, spare);
    }
  }

  void find_starts(const Plane& left, const Block& block, const float* zeros, const float** starts,
                   float* spare) const {
    const auto& [down, across] = pixels_.window;
    int64_t x = block.row % pixels_.output_width, line = block.row / pixels_.output_width;
    int64_t image = line / pixels_.output_height;
    line -= image * pixels_.output_height;
    for (int row = 0; row < block.rows; ++row) {
      const float** start = starts + row;
      for (int64_t tap = 0, y = line * down.stride - down.pad_begin; tap < down.size;
           ++tap, y += down.dilation) {
        float* const data = y >= 0 && y < pixels_.height
                                ? left.at((image * pixels_.height + y) * pixels_.width, 0)
                                : nullptr;
        find_line({data, left.row_stride}, x * across.stride - across.pad_begin, zeros, start,
                  spare);
      }
      if (++x < pixels_.output_width) continue;
      x = 0;
      if (++line < pixels_.output_height) continue;
      line = 0;
      ++image;
    }
  }

  void multiply(int64_t matrix, Range tiles, Range panels, const float* right,
                const float* zeros) const {
    const Dims index = index_of(matrix);
    const Plane left = plane_of(pixels_.step.inputs[0], index);
    const Epilogue epilogue = epilogue_of(pixels_.step, index);
    const bool is_pointwise =
        depth_ == channels_ && std::ranges::all_of(pixels_.window, [](const WindowAxis& axis) {
          return axis.stride == 1 && axis.pad_begin == 0 && axis.pad_end == 0;
        });
    const int64_t panel_size = depth_ * routines.panel, all_tiles = divide_up(rows_, tile_rows);
    const auto taps = static_cast<int>(depth_ / tap_depth_);
    const int64_t group = std::max<int64_t>(group_bytes / sizeof(float) / panel_size, 1);
    std::array<const float*, (most_taps + 1) * tile_rows> starts;
    std::array<float, most_joined_depth * tile_rows> spare;
    for (int64_t panel = panels.first; panel < panels.end; panel += group) {
      const int64_t column = panel * routines.panel,
                    end = std::min(std::min(panel + group, panels.end) * routines.panel, columns_);
      for (int64_t tile = tiles.first; tile < tiles.end; ++tile) {
        // The last tiles share the shortfall, since a tile of a row or two waits on its own sums.
        const auto row_of = [&](int64_t at) {
          return std::max<int64_t>(
              std::min(at * tile_rows, rows_ - (all_tiles - at) * (tile_rows - 2)),
              std::min(at, rows_));
        };
        const int64_t row = tile == 0 ? 0 : row_of(tile);
        const Block block{row, column, static_cast<int>(row_of(tile + 1) - row),
                          static_cast<int>(end - column)};
        if (is_pointwise) {
          for (int i = 0; i < block.rows; ++i) starts[i] = left.at(row + i, 0);
        } else {
          find_starts(left, block, zeros, starts.data(), spare.data());
        }
        routines.multiply({starts.data(), taps, static_cast<int>(tap_depth_)},
                          right + panel * panel_size, epilogue, block);
      }
    }
  }

  PixelStep pixels_;
  int64_t matrices_ = 1, rows_ = 0, columns_ = 0, channels_ = 0, depth_ = 0, tap_depth_ = 0;
  bool joins_lines_ = false;
  bool shares_right_ = true;
};

}  // namespace

constinit const Kernel direct = kernel_of<Product>(Op::convolution, "direct");
constinit const Kernel matmul = kernel_of<Product>(Op::matmul, "product");

}  // namespace pipit::simd
