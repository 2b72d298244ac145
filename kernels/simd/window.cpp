// Depthwise convolution and pools, a line of the output at a time.
#include "kernels/simd/kernel_of.h"
#include "schema/pixels.h"

namespace pipit::simd {
namespace {

constexpr int most_taps = 256;

class Window : public Planned {
 public:
  Window(const Step& step, const DeviceContext& context)
      : Planned(context), channels_(step.output().shape[1]) {
    const bool is_depthwise = step.groups == channels_ && step.inputs[0].shape[1] == channels_ &&
                              step.inputs[1].storage == Storage::constant;
    const auto pixels = step.op == Op::pool || is_depthwise ? by_pixels(step) : std::nullopt;
    if (!pixels || !has_planes(pixels->step) || !has_rows(pixels->step.inputs[0]) ||
        channels_ < routines.lanes)
      return;
    pixels_ = *pixels;
    if (taps() > most_taps) return;
    const WindowAxis& across = pixels_.window[1];
    const bool shares_loads = across.stride == 1 && across.dilation == 1;
    offer.fit = step.op == Op::pool || shares_loads || is_awkward(pixels_.step) ? Fit::preferred
                                                                                : Fit::reluctant;
    if (step.op == Op::pool) return;
    offer.packed_bytes = sizeof(float) * taps() * channels_;
    offer.packed_format = format_of(pixels_.step.inputs[1], 0);
  }

  void pack(DeviceContext& /*context*/) const {
    const Tensor& weights = pixels_.step.inputs[1];
    for (int32_t tap = 0; tap < taps(); ++tap) {
      for (int32_t channel = 0; channel < channels_; ++channel)
        packed[tap * channels_ + channel] = floats_of(weights)[weights.offset_of({channel, tap})];
    }
  }

  void run(float* /*scratch*/, DeviceContext& context) const {
    const Epilogue epilogue = epilogue_of(pixels_.step);
    const Tensor& output = pixels_.step.output();
    const WindowAxis& across = pixels_.window[1];
    // The pixels whose windows lie wholly inside the line share one list of taps.
    const int64_t inner_end = std::min<int64_t>(
        WindowAxis{across.size, across.stride, across.dilation, across.pad_begin, 0}.positions(
            pixels_.width),
        pixels_.output_width);
    const int64_t inner_first = divide_up(across.pad_begin, across.stride);
    share_out(context, output.shape[0] / pixels_.output_width, output.elements() * taps(),
              [&](Range lines, int /*task*/) {
                for (int64_t line = lines.first; line < lines.end; ++line) {
                  for (int64_t x = 0, end = 0; x < pixels_.output_width; x = end) {
                    end = x == inner_first ? std::max(inner_end, x + 1) : x + 1;
                    slide(line, {x, end}, epilogue);
                  }
                }
              });
  }

 private:
  int64_t taps() const { return int64_t{pixels_.window[0].size} * pixels_.window[1].size; }

  void slide(int64_t line, Range pixels, const Epilogue& epilogue) const {
    const Step& step = pixels_.step;
    const auto& [down, across] = pixels_.window;
    const Plane input = plane_of(step.inputs[0]);
    const int64_t image = line / pixels_.output_height,
                  top = (line - image * pixels_.output_height) * down.stride - down.pad_begin;
    std::array<ptrdiff_t, most_taps> offsets;
    std::array<const float*, most_taps> weights;
    int count = 0;
    for (int64_t tap_y = 0, y = top; tap_y < down.size; ++tap_y, y += down.dilation) {
      if (y < 0 || y >= pixels_.height) continue;
      for (int64_t tap_x = 0, x = pixels.first * across.stride - across.pad_begin;
           tap_x < across.size; ++tap_x, x += across.dilation) {
        if (x < 0 || x >= pixels_.width) continue;
        offsets[count] = ((image * pixels_.height + y) * pixels_.width + x) * input.row_stride;
        weights[count++] =
            step.op == Op::pool ? nullptr : packed + (tap_y * across.size + tap_x) * channels_;
      }
    }
    routines.slide(
        {input.data, across.stride * input.row_stride, count, offsets.data(), weights.data(),
         step.op == Op::pool ? step.reduction : Reduction::sum,
         1 / static_cast<float>(step.count_padding ? taps() : count),
         pixels.end - pixels.first > 1 && across.stride == across.dilation ? across.size : 0},
        epilogue,
        {line * pixels_.output_width + pixels.first, 0, static_cast<int>(pixels.end - pixels.first),
         channels_});
  }

  PixelStep pixels_;
  int channels_;
};

}  // namespace

constinit const Kernel depthwise = kernel_of<Window>(Op::convolution, "depthwise");
constinit const Kernel pool = kernel_of<Window>(Op::pool, "window");

}  // namespace pipit::simd
