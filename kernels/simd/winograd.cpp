// 3x3 convolution by Winograd's F(4x4, 3x3), with a quarter of the multiplications, or F(2x2, 3x3)
// where the larger transformed weights would outweigh the pixels. A thread transforms a block of
// tiles, and then takes it through one panel of output channels at a time.
#include "kernels/simd/kernel_of.h"
#include "schema/pixels.h"

namespace pipit::simd {
namespace {

constexpr int most_positions = 36;

/// One line of a filter at each point. It matches `spread` and `collect` in winograd_inl.h.
std::array<float, 6> spread_filter(int m, float a, float b, float c) {
  if (m == 2) return {a, (a + b + c) * 0.5F, (a - b + c) * 0.5F, c};
  return {a * 0.25F,
          (a + b + c) * (-1.0F / 6),
          (a - b + c) * (-1.0F / 6),
          (a + 2 * b + 4 * c) * (1.0F / 24),
          (a - 2 * b + 4 * c) * (1.0F / 24),
          c};
}

class Winograd : public Planned {
 public:
  Winograd(const Step& step, const DeviceContext& context) : Planned(context) {
    const auto is_plain = [](const WindowAxis& axis) {
      return axis.size == 3 && axis.stride == 1 && axis.dilation == 1;
    };
    const auto pixels = by_pixels(step);
    if (!pixels || step.groups > 1 || !std::ranges::all_of(pixels->window, is_plain) ||
        !has_planes(pixels->step) || !has_rows(pixels->step.inputs[0]) ||
        step.inputs[1].storage != Storage::constant) {
      return;
    }
    pixels_ = *pixels;
    channels_ = step.inputs[0].shape[1];
    outputs_ = step.output().shape[1];
    const auto tiles_for = [&](int m) {
      return step.output().shape[0] * divide_up(pixels_.output_height, m) *
             divide_up(pixels_.output_width, m);
    };
    m_ = tiles_for(4) >= 9 ? 4 : 2;
    tiles_ = tiles_for(m_);
    // With fewer, the transforms cost more than the multiplications that they save.
    if (channels_ < std::max(routines.lanes, 16) || outputs_ < 8 || tiles_ < 9) return;

    // Big enough to pay for reading the weights, and otherwise small enough for L2.
    const int64_t fitting = (160 << 10) / (sizeof(float) * positions() * channels_);
    const int64_t wanted =
        std::clamp<int64_t>(fitting / tile_rows, weights_size() > 100'000 ? 4 : 2, 6) * tile_rows;
    by_panels_ = tiles_ < threads * 16 && panel_count() >= threads;
    const int64_t sharers = by_panels_ ? 1 : threads, share = divide_up(tiles_, sharers);
    block_ = static_cast<int>(std::min(
        align_up(divide_up(share, std::max<int64_t>(share / wanted, 1)), tile_rows), share));
    offer = {.fit = Fit::preferred,
             .scratch_bytes = sizeof(float) * threads * scratch_size(),
             .packed_bytes = sizeof(float) * weights_size(),
             .packed_format = format_of(pixels_.step.inputs[1], m_)};
  }

  void pack(DeviceContext& context) const {
    share_out(context, panel_count(), weights_size(), [&](Range range, int /*task*/) {
      for (int64_t panel = range.first; panel < range.end; ++panel) {
        for (int channel = 0; channel < channels_; ++channel)
          m_ == 4 ? pack_filters<4>(panel, channel) : pack_filters<2>(panel, channel);
      }
    });
  }

  void run(float* scratch, DeviceContext& context) const {
    const Epilogue epilogue = epilogue_of(pixels_.step);
    share_out(context, by_panels_ ? panel_count() : tiles_, tiles_ * weights_size(),
              [&](Range range, int task) {
                float *const zeros = scratch + task * scratch_size(), *const left =
                                                                          zeros +
                                                                          align_up(channels_);
                std::fill_n(zeros, channels_, 0.0F);
                const Range tiles = by_panels_ ? Range{0, tiles_} : range,
                            panels = by_panels_ ? range : Range{0, panel_count()};
                for (int64_t first = tiles.first; first < tiles.end; first += block_) {
                  const Range block{first, std::min(first + block_, tiles.end)};
                  transform_inputs(block, zeros, left);
                  for (int64_t panel = panels.first; panel < panels.end; ++panel)
                    compute_panel(block, panel, left, epilogue);
                }
              });
  }

 private:
  struct Corner {
    int64_t image, y, x;
  };

  int positions() const { return (m_ + 2) * (m_ + 2); }
  int64_t panel_count() const { return divide_up(outputs_, routines.panel); }
  int64_t weights_size() const { return panel_count() * routines.panel * positions() * channels_; }
  /// An odd number of cache lines, or the positions of one tile would all fall in one cache set.
  int64_t position_stride(int64_t columns) const {
    return (divide_up(block_ * columns, 16) | 1) * 16;
  }
  int64_t lines_size() const { return int64_t{m_} * m_ * block_ * routines.panel; }
  int64_t scratch_size() const {
    return align_up(channels_) +
           positions() * (position_stride(channels_) + position_stride(routines.panel)) +
           lines_size();
  }

  Corner corner_of(int64_t tile) const {
    const int64_t across = divide_up(pixels_.output_width, m_),
                  down = divide_up(pixels_.output_height, m_);
    return {tile / across / down, tile / across % down * m_, tile % across * m_};
  }

  /// One input channel's filters for a whole panel, with the panel innermost so that it vectorises.
  template <int M>
  void pack_filters(int64_t panel, int channel) const {
    const Tensor& weights = pixels_.step.inputs[1];
    const int width = routines.panel;
    std::array<std::array<float, widest_panel>, 9> taps{};
    for (int column = 0; column < std::min<int64_t>(width, outputs_ - panel * width); ++column) {
      const float* const filter =
          floats_of(weights) + (panel * width + column) * weights.strides[0];
      for (int tap = 0; tap < 9; ++tap)
        taps[tap][column] = filter[(tap * channels_ + channel) * ptrdiff_t{weights.strides[1]}];
    }
    std::array<std::array<float, widest_panel>, most_positions> points;
    for (int column = 0; column < width; ++column) {
      const auto down = [&](int x) {
        return spread_filter(M, taps[x][column], taps[3 + x][column], taps[6 + x][column]);
      };
      const auto a = down(0), b = down(1), c = down(2);
      for (int y = 0; y < M + 2; ++y) {
        const auto line = spread_filter(M, a[y], b[y], c[y]);
        for (int x = 0; x < M + 2; ++x) points[y * (M + 2) + x][column] = line[x];
      }
    }
    for (int position = 0; position < positions(); ++position) {
      std::copy_n(points[position].begin(), width,
                  packed + ((panel * positions() + position) * channels_ + channel) * width);
    }
  }

  void transform_inputs(Range block, const float* zeros, float* left) const {
    const Plane input = plane_of(pixels_.step.inputs[0]);
    const int64_t height = pixels_.height, width = pixels_.width,
                  stride = position_stride(channels_);
    std::array<const float*, most_positions> pixels;
    Corner corner = corner_of(block.first);
    for (int64_t tile = block.first; tile < block.end; ++tile, corner.x += m_, left += channels_) {
      if (corner.x >= pixels_.output_width) corner = corner_of(tile);
      const int64_t top = corner.y - pixels_.window[0].pad_begin,
                    first = corner.x - pixels_.window[1].pad_begin;
      const float** pixel = pixels.data();
      for (int64_t y = top; y < top + m_ + 2; ++y) {
        const int64_t inside = y >= 0 && y < height ? width : 0,
                      line = (corner.image * height + y) * width;
        for (int64_t x = first; x < first + m_ + 2; ++x)
          *pixel++ = x >= 0 && x < inside ? input.data + (line + x) * input.row_stride : zeros;
      }
      routines.winograd[m_ / 4].transform_input(pixels.data(), channels_, left, stride);
    }
  }

  void compute_panel(Range block, int64_t panel, float* left, const Epilogue& epilogue) const {
    const int width = routines.panel,
              columns = static_cast<int>(std::min<int64_t>(width, outputs_ - panel * width));
    const int64_t left_stride = position_stride(channels_), sums_stride = position_stride(width),
                  line_stride = lines_size() / m_;
    float *const sums = left + positions() * left_stride, *const lines =
                                                              sums + positions() * sums_stride;
    routines.multiply_positions(
        left, left_stride, packed + panel * width * positions() * channels_, channels_, positions(),
        {0, 0, static_cast<int>(block.end - block.first), columns}, sums, sums_stride);
    // Tiles that lie side by side are finished together, a line of pixels at a time.
    for (int64_t tile = block.first; tile < block.end;) {
      const auto [image, top, x] = corner_of(tile);
      const int64_t pixels = std::min((block.end - tile) * m_, pixels_.output_width - x);
      for (int64_t done = 0; done < pixels; done += m_, ++tile) {
        routines.winograd[m_ / 4].transform_output(sums + (tile - block.first) * width, sums_stride,
                                                   columns, lines + done * width, line_stride);
      }
      for (int64_t y = top; y < std::min<int64_t>(top + m_, pixels_.output_height); ++y) {
        const int64_t row = (image * pixels_.output_height + y) * pixels_.output_width + x;
        routines.finish(epilogue, {row, panel * width, static_cast<int>(pixels), columns},
                        lines + (y - top) * line_stride, width);
      }
    }
  }

  PixelStep pixels_;
  int channels_ = 0, outputs_ = 0;
  /// The side of a tile of outputs, and how many tiles are transformed at a time.
  int m_ = 4, block_ = 0;
  int64_t tiles_ = 0;
  bool by_panels_ = false;
};

}  // namespace

constinit const Kernel winograd = kernel_of<Winograd>(Op::convolution, "winograd");

}  // namespace pipit::simd
