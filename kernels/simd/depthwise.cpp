// Depthwise convolution: a few lines at a time for the usual windows, and else tap by tap.
#include "kernels/simd/kernel_of.h"
#include "kernels/simd/planes.h"

namespace pipit::simd {
namespace {

class Depthwise : public Planned {
 public:
  Depthwise(const Step& step, const DeviceContext& context)
      : Planned(context), channels_(step.output().shape[1]) {
    const bool is_depthwise = step.groups == channels_ && step.inputs[0].shape[1] == channels_ &&
                              step.inputs[1].storage == Storage::constant;
    const auto pixels = is_depthwise ? by_pixels(step) : std::nullopt;
    if (!pixels || !has_planes(pixels->step) || has_operand_under_output(step)) return;
    pixels_ = *pixels;
    const auto& [down, across] = pixels_.window;
    for (size_t index = 0; const WindowAxis& window : sliding_windows) {
      if (down.size <= window.size && across.size == window.size &&
          across.stride == window.stride && (across.dilation == 1 || across.stride == 1))
        slide_ = &routines.slides[index];
      ++index;
    }
    taps_ = (slide_ != nullptr ? across.size : down.size) * across.size;
    offer_bands(Fit::preferred,
                banding_of_images(pixels_, pixels_.step.output().shape[0] * width() * (taps_ + 8)));
    offer.packed_bytes = sizeof(float) * taps_ * width();
    offer.packed_format = format_of(routines, pixels_.step.inputs[1], taps_);
  }

  void pack(DeviceContext& /*context*/) const {
    // A window of fewer lines than the routine has gets zeros for the rest.
    std::fill_n(packed, taps_ * width(), 0.0F);
    for (int64_t first = 0; first < channels_; first += routines.lanes) {
      pack_columns(routines, pixels_.step.inputs[1], {},
                   {first, std::min<int64_t>(first + routines.lanes, channels_)},
                   packed + first * taps_);
    }
  }

  void run_band(const Band& band) const {
    const Plane input = plane_of(pixels_.step.inputs[0], {}, band.input);
    const Epilogue epilogue = epilogue_of(pixels_.step, {}, band.output, false);
    const auto& [down, across] = pixels_.window;
    // Lines a dilation apart read the same lines of the input.
    const bool shares_lines =
        slide_ != nullptr && down.size == across.size && down.stride == across.stride;
    const int64_t apart = down.dilation, most = shares_lines ? slide_->most_lines : 1;
    for_each_matrix(band.lines, pixels_.output_height, [&](int64_t image, Range lines) {
      for (int64_t first = lines.first; first < lines.end; first += most * apart) {
        const int64_t end = std::min(first + most * apart, lines.end);
        for (int64_t y = first; y < std::min(first + apart, end); ++y) {
          slide_ != nullptr
              ? slide(input, epilogue, band, image, y, static_cast<int>(divide_up(end - y, apart)))
              : add_taps(input, epilogue, image, y);
        }
        if (slide_ != nullptr) routines.finish_rest(epilogue, block_of(image, {first, end}));
      }
    });
  }

 private:
  int64_t width() const { return align_up<int64_t>(channels_, routines.lanes); }

  Block block_of(int64_t image, Range lines) const {
    return {(image * pixels_.output_height + lines.first) * pixels_.output_width, 0,
            static_cast<int>(lines.size() * pixels_.output_width), channels_};
  }

  /// A dilated window is a plain one on each of the images that every n-th pixel makes.
  void slide(const Plane& input, const Epilogue& epilogue, const Band& band, int64_t image,
             int64_t y, int count) const {
    const auto& [down, across] = pixels_.window;
    const Lines lines = lines_of(pixels_, input, image, y * down.stride - down.pad_begin,
                                 (count - 1) * across.stride + down.size, down.dilation);
    const Patch patch{block_of(image, {y, y + 1}), count,
                      int64_t{down.dilation} * pixels_.output_width};
    const int apart = across.dilation;
    const int64_t next_input = (y + count - 1) * down.stride - down.pad_begin + down.size;
    const bool fetches = apart == 1 && y + count < pixels_.output_height;
    const float* const input_ahead =
        fetches && band.input.data == nullptr && offer.banding.input_line > 0 && next_input >= 0 &&
                next_input < pixels_.height
            ? input.at((image * pixels_.height + next_input) * pixels_.width, 0)
            : nullptr;
    const float* const output_ahead =
        fetches && band.output.data == nullptr && offer.banding.line > 0
            ? epilogue.output.at(patch.block.row + int64_t{count} * pixels_.output_width, 0)
            : nullptr;
    for (int x = 0; x < std::min(apart, pixels_.output_width); ++x) {
      const int64_t first = int64_t{x} - across.pad_begin, start = (first % apart + apart) % apart;
      Lines own{{},
                lines.pixel_stride * apart,
                static_cast<int>((first - start) / apart),
                static_cast<int>(divide_up(pixels_.width - start, apart))};
      for (int line = 0; line < Lines::most && own.width > 0; ++line) {
        if (lines.starts[line] != nullptr)
          own.starts[line] = lines.starts[line] + start * lines.pixel_stride;
      }
      Patch part = patch;
      part.block.row += x;
      part.block.rows = static_cast<int>(divide_up(pixels_.output_width - x, apart));
      part.pixel_rows = apart;
      slide_->slide(own, packed, epilogue, part, input_ahead, output_ahead);
    }
  }

  void add_taps(const Plane& input, const Epilogue& epilogue, int64_t image, int64_t line) const {
    const auto& [down, across] = pixels_.window;
    // Runs of pixels whose sums stay in L1.
    const int64_t run = std::max(4096 / channels_, 1), row = block_of(image, {line, line + 1}).row;
    for (int64_t first = 0; first < pixels_.output_width; first += run) {
      const int64_t end = std::min<int64_t>(first + run, pixels_.output_width);
      const Block block{row + first, 0, static_cast<int>(end - first), channels_};
      const Plane sums{epilogue.output.at(block.row, 0), epilogue.output.row_stride};
      fill_with_zeros(routines, sums, block.rows, channels_);
      for (int tap = 0; tap < taps_; ++tap) {
        const int64_t y = line * down.stride - down.pad_begin +
                          int64_t{tap / across.size} * down.dilation,
                      shift = int64_t{tap % across.size} * across.dilation - across.pad_begin;
        const int64_t from = std::max(first, divide_up(-shift, across.stride)),
                      to = std::min(end, divide_up(pixels_.width - shift, across.stride));
        if (y < 0 || y >= pixels_.height || from >= to) continue;
        routines.add_tap(
            {input.at((image * pixels_.height + y) * pixels_.width + from * across.stride + shift,
                      0),
             input.row_stride * across.stride},
            packed + ptrdiff_t{tap} * routines.lanes, taps_,
            {sums.at(from - first, 0), sums.row_stride}, static_cast<int>(to - from), channels_);
      }
      routines.finish(epilogue, block, sums);
    }
  }

  PixelStep pixels_;
  const SlideRoutine* slide_ = nullptr;
  /// `taps_` counts as the packed weights have them.
  int channels_, taps_ = 0;
};

}  // namespace

constinit const Kernel pipit_simd_depthwise = kernel_of<Depthwise>(Op::convolution, "depthwise");

}  // namespace pipit::simd
