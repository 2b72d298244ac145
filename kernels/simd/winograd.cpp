// 3x3 convolution by Winograd's F(m x m, 3x3). Larger tiles need fewer multiplications, down to a
// fifth, but have larger transformed weights. A thread transforms a block of tiles, and then takes
// it through one panel of output channels at a time.
#include "kernels/simd/kernel_of.h"
#include "kernels/simd/planes.h"

namespace pipit::simd {
namespace {

/// Transforming a channel at one position costs about as much as this many multiply-adds.
constexpr int64_t transform_work = 6;
/// With fewer tiles, their products wait for the weights to arrive.
constexpr int64_t fewest_hiding_tiles = 14;

/// Transforming the weights takes about as long as the products of this many.
constexpr int64_t packing_tiles = 40;

class Winograd : public Planned {
 public:
  Winograd(const Step& step, const DeviceContext& context) : Planned(context) {
    const auto is_plain = [](const WindowAxis& axis) {
      return axis.size == 3 && axis.stride == 1 && axis.dilation == 1;
    };
    const auto pixels = by_pixels(step);
    if (!pixels || step.groups > 1 || !std::ranges::all_of(pixels->window, is_plain) ||
        !has_planes(pixels->step) || !can_finish_in_place(pixels->step)) {
      return;
    }
    pixels_ = *pixels;
    channels_ = step.inputs[0].shape[1];
    outputs_ = step.output().shape[1];
    int64_t least_work = 9 * int64_t{pixels_.step.output().shape[0]} * channels_ * width();
    // F(6) is up to a fifth faster than F(4), and has four times its rounding error.
    for (int m = 2; m <= (step.is_sensitive ? 4 : 6); m += 2) {
      if (work_for(m) * 10 > least_work * 9) continue;
      least_work = work_for(m);
      m_ = m;
    }
    if (m_ == 0) return;

    // Big enough to pay for reading the weights, and otherwise small enough for L2.
    block_ = static_cast<int>(std::min<int64_t>(weights_size() > 100'000 ? 24 : 12, tiles_for(m_)));
    Banding banding = banding_of_images(pixels_, least_work);
    banding.lines_at_once = m_;
    offer_bands(Fit::preferred, banding, left_size() + sums_size());
    if (!packs_once()) {
      // The weights are transformed at the start of each run, which a band cannot do.
      offer.scratch_bytes += sizeof(float) * weights_size();

      offer.is_whole = true;
      return;
    }
    offer.packed_bytes = sizeof(float) * weights_size();
    offer.packed_format = format_of(routines, pixels_.step.inputs[1], m_);
  }

  void pack(DeviceContext& context) const {
    share_out(context, panel_count(), 16 * weights_size(), [&](Range range, int /*task*/) {
      for (int64_t panel = range.first; panel < range.end; ++panel) {
        const Range columns = columns_of(panel);
        float* const to = packed_panel(panel);
        transforms().transform_weights(
            to, pack_panel(routines, pixels_.step.inputs[1], {}, columns, 9, to));
      }
    });
  }

  void run(std::byte* scratch, DeviceContext& context) const {
    if (packed == nullptr) {
      Winograd fresh = *this;
      fresh.packed = floats_of(scratch_of(scratch, threads));
      fresh.pack(context);
      fresh.run(scratch, context);
      return;
    }
    const int64_t tiles = tiles_for(m_);
    const bool by_panels = tiles < threads * 16 && panel_count() >= threads;
    share_out(
        context, by_panels ? panel_count() : tiles, offer.banding.work, [&](Range range, int task) {
          compute(by_panels ? Range{0, tiles} : range, by_panels ? range : Range{0, panel_count()},
                  {.scratch = scratch_of(scratch, task)});
        });
  }

  void run_band(const Band& band) const {
    const Range pieces = offer.banding.pieces_of(band.lines);
    compute({pieces.first * tiles_across(), pieces.end * tiles_across()}, {0, panel_count()}, band);
  }

 private:
  const WinogradRoutines& transforms() const { return routines.winograd[m_ / 2 - 1]; }
  bool packs_once() const { return pixels_.step.inputs[1].storage == Storage::constant; }
  int positions() const { return (m_ + 2) * (m_ + 2); }
  int64_t width() const { return align_up<int64_t>(outputs_, routines.lanes); }
  int64_t panel_count() const { return divide_up(outputs_, routines.panel); }
  int64_t weights_size() const { return width() * positions() * channels_; }
  int64_t tiles_across() const { return divide_up(pixels_.output_width, m_); }

  int64_t tiles_for(int m) const {
    const int64_t height = pixels_.output_height, across = pixels_.output_width;
    return pixels_.step.output().shape[0] / (height * across) * divide_up(height, m) *
           divide_up(across, m);
  }

  int64_t work_for(int m) const {
    const int64_t transformed = align_up<int64_t>(channels_, routines.lanes) + width(),
                  tiles = tiles_for(m);
    return int64_t{m + 2} * (m + 2) *
           ((std::max(tiles + 2, fewest_hiding_tiles) + (packs_once() ? 0 : packing_tiles)) *
                channels_ * width() +
            tiles * transformed * transform_work);
  }

  Range columns_of(int64_t panel) const {
    return {panel * routines.panel, std::min<int64_t>((panel + 1) * routines.panel, outputs_)};
  }
  float* packed_panel(int64_t panel) const {
    return packed + panel * routines.panel * positions() * channels_;
  }

  /// Positions lie an odd number of cache lines apart, or all would fall in one set of the cache.
  Tiles tiles_at(float* data, int64_t columns) const {
    const int64_t stride = align_up(columns, routines.lanes);
    return {data, stride, (divide_up(most_tiles() * stride, 16) | 1) * 16};
  }
  /// The last block takes what would be left over.
  int64_t most_tiles() const { return block_ + block_ / 2; }
  int64_t sums_columns() const { return std::min(outputs_, routines.panel); }
  Tiles left_at(float* data) const {
    Tiles tiles = tiles_at(data, channels_);
    tiles.position_stride =
        std::max(tiles.position_stride, tiles_at(data, sums_columns()).position_stride);
    return tiles;
  }
  int64_t left_size() const { return (positions() + 1) * left_at(nullptr).position_stride; }
  int64_t sums_size() const {
    return positions() * tiles_at(nullptr, sums_columns()).position_stride;
  }

  /// Calls `visit(image, top line, first pixel, count, their part of tiles)` for the block's runs
  /// of tiles side by side.
  template <class Visit>
  void for_each_run(Range block, Tiles tiles, const Visit& visit) const {
    const int64_t down = offer.banding.pieces_of_image();
    for_each_matrix(block, tiles_across(), [&](int64_t piece, Range run) {
      visit(piece / down, piece % down * m_, run.first * m_, static_cast<int>(run.size()), tiles);
      tiles.data += run.size() * tiles.tile_stride;
    });
  }

  void compute(Range tiles, Range panels, const Band& band) const {
    const Plane input = plane_of(pixels_.step.inputs[0], {}, band.input);
    const Epilogue epilogue = epilogue_of(pixels_.step, {}, band.output);
    Tiles left = left_at(floats_of(band.scratch));
    const Tiles sums = tiles_at(left.data + left_size(), sums_columns());
    left.data += left.position_stride;
    for (Range block{0, tiles.first}; block.end < tiles.end;) {
      block = {block.end, tiles.end - block.end <= most_tiles() ? tiles.end : block.end + block_};
      for_each_run(block, left,
                   [&](int64_t image, int64_t top, int64_t x, int count, const Tiles& to) {
                     Lines lines =
                         lines_of(pixels_, input, image, top - pixels_.window[0].pad_begin, m_ + 2);
                     lines.first_x += static_cast<int>(x);
                     transforms().transform_inputs(lines, count, channels_, to);
                   });
      for (int64_t panel = panels.first; panel < panels.end; ++panel) {
        const bool is_last = panel + 1 == panels.end;
        // The last panel's sums replace the tiles of the position before, which are still in L1.
        const Tiles to = is_last ? Tiles{left.data - left.position_stride, sums.tile_stride,
                                         left.position_stride}
                                 : sums;
        InlineList<Sweep, 3> sweeps;
        if (is_last && band.input.data == nullptr)
          sweeps.push_back(
              input_sweep({block.end, std::min(block.end + block_, tiles.end)}, input));
        if (band.output.data == nullptr)
          sweeps.push_back(output_sweep(block, columns_of(panel), epilogue.output));
        if (epilogue.residual.data != nullptr && epilogue.residual.data != epilogue.output.data)
          sweeps.push_back(output_sweep(block, columns_of(panel), epilogue.residual));
        routines.multiply_positions(left, packed_panel(panel), channels_, positions(),
                                    static_cast<int>(block.size()),
                                    static_cast<int>(columns_of(panel).size()), to,
                                    packed_panel(is_last ? panels.first : panel + 1), sweeps);
        finish(block, columns_of(panel), to, epilogue);
      }
    }
  }

  /// The pixels of `image` that lie under the block's tiles, of `side` and moved up by `pad`.
  Sweep sweep_of(Range block, const Plane& image, Range columns, int64_t height, int64_t width,
                 int side, int64_t pad) const {
    Sweep sweep{.pixel_stride = image.row_stride, .channels = static_cast<int>(columns.size())};
    if (block.size() <= 0) return sweep;
    for_each_run(block, {},
                 [&](int64_t index, int64_t top, int64_t x, int count, const Tiles& /*tiles*/) {
                   const int64_t pixels = std::min<int64_t>(count * m_ + side - m_, width - x);
                   for (int64_t y = std::max<int64_t>(top - pad, 0);
                        y < std::min(top - pad + side, height); ++y) {
                     if (pixels > 0 && sweep.runs.size() < decltype(sweep.runs)::capacity)
                       sweep.runs.push_back(
                           {image.at((index * height + y) * width + x, columns.first), pixels});
                   }
                 });
    return sweep;
  }
  Sweep input_sweep(Range block, const Plane& input) const {
    return sweep_of(block, input, {0, channels_}, pixels_.height, pixels_.width, m_ + 2,
                    pixels_.window[0].pad_begin);
  }
  Sweep output_sweep(Range block, Range columns, const Plane& output) const {
    return sweep_of(block, output, columns, pixels_.output_height, pixels_.output_width, m_, 0);
  }

  void finish(Range block, Range columns, const Tiles& sums, const Epilogue& epilogue) const {
    const int64_t height = pixels_.output_height, across = pixels_.output_width;
    for_each_run(block, sums,
                 [&](int64_t image, int64_t top, int64_t x, int count, const Tiles& from) {
                   Patch patch{{(image * height + top) * across + x, columns.first,
                                static_cast<int>(std::min(int64_t{count} * m_, across - x)),
                                static_cast<int>(columns.size())},
                               static_cast<int>(std::min<int64_t>(m_, height - top)),
                               across};
                   transforms().transform_outputs(from, epilogue, patch);
                   for (; patch.lines > 0 && !epilogue.rest.empty();
                        --patch.lines, patch.block.row += across)
                     routines.finish_rest(epilogue, patch.block);
                 });
  }

  PixelStep pixels_;
  int channels_ = 0, outputs_ = 0;
  /// The side of a tile of outputs, and how many tiles are transformed at a time.
  int m_ = 0, block_ = 0;
};

}  // namespace

constinit const Kernel pipit_simd_winograd = kernel_of<Winograd>(Op::convolution, "winograd");

}  // namespace pipit::simd
