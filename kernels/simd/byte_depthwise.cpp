// Depthwise convolution of a quantized input. Its weights are few, so they stay f32.
#include "kernels/simd/byte_stages.h"
#include "kernels/simd/kernel_of.h"

namespace pipit::simd {
namespace {

class ByteDepthwise : public Planned {
 public:
  ByteDepthwise(const Step& step, const DeviceContext& context)
      : Planned(context),
        own_(byte_routines_for(context)),
        passes_(context),
        channels_(step.output().shape[1]) {
    const Tensor& weights = step.inputs[1];
    const bool suits = step.groups == channels_ && step.inputs[0].shape[1] == channels_ &&
                       step.inputs[0].grid && weights.type == DataType::f32 &&
                       weights.storage == Storage::constant;
    const auto pixels = suits ? by_pixels(step) : std::nullopt;
    if (!pixels || !has_byte_planes(pixels->step)) return;
    for (size_t index = 0; index < own_.slides.size(); ++index) {
      const auto is_its = [&](const WindowAxis& axis) {
        return axis.size == sliding_windows[index].size &&
               axis.stride == sliding_windows[index].stride && axis.dilation == 1;
      };
      if (std::ranges::all_of(pixels->window, is_its)) slide_ = &own_.slides[index];
    }
    if (slide_ == nullptr) return;
    pixels_ = *pixels;
    stages_ = {pixels_.step, false};
    offer_bands(Fit::preferred,
                banding_of_images(pixels_, pixels_.step.output().shape[0] * width() * (taps() + 8)),
                stages_.has_rest(step) ? Passes::scratch_floats +
                                             most_lines * pixels_.output_width * int64_t{channels_}
                                       : 0);
    offer.packed_bytes = sizeof(float) * (taps() + 1) * width();
    offer.packed_format =
        format_of(routines, pixels_.step.inputs[1], own_.lanes) ^ stages_.format(pixels_.step);
  }

  /// The bytes count as they are, so the biases take the zero point off.
  void pack(DeviceContext& /*context*/) const {
    const Tensor& weights = pixels_.step.inputs[1];
    const Grid grid = pixels_.step.inputs[0].grid;
    std::fill_n(packed, (taps() + 1) * width(), 0.0F);
    for (int32_t channel = 0; channel < channels_; ++channel) {
      const int32_t lane = channel % own_.lanes;
      double bias = stages_.bias_of(pixels_.step, channel);
      for (int32_t tap = 0; tap < taps(); ++tap) {
        const float weight =
            floats_of(weights)[weights.offset_of({channel, tap})] * grid.scale * stages_.factor();
        packed[int64_t{channel - lane} * taps() + tap * own_.lanes + lane] = weight;
        bias -= static_cast<double>(weight) * grid.zero_point;
      }
      biases()[channel] = static_cast<float>(bias);
    }
  }

  void run_band(const Band& band) const {
    const BytePlane input = plane_of<uint8_t>(pixels_.step.inputs[0], {}, band.input);
    const Passes::Place place{pixels_.step, {}, band.output};
    const WindowAxis& down = pixels_.window[0];
    const int width = pixels_.output_width;
    float *const scratch = floats_of(band.scratch), *const sums =
                                                        stages_.has_rest(pixels_.step)
                                                            ? scratch + Passes::scratch_floats
                                                            : nullptr;
    for_each_matrix(band.lines, pixels_.output_height, [&](int64_t image, Range lines) {
      for (int64_t y = lines.first; y < lines.end; y += slide_->most_lines) {
        const int count = std::min<int>(slide_->most_lines, lines.end - y);
        const Block block{(image * pixels_.output_height + y) * width, 0, count * width, channels_};
        slide_->slide(lines_of(pixels_, input, image, y * down.stride - down.pad_begin,
                               (count - 1) * down.stride + down.size),
                      pixels_.step.inputs[0].grid.zero_point, packed, biases(),
                      stages_.head_at(place, block, sums),
                      {{0, 0, width, channels_}, count, width});
        if (sums == nullptr) continue;
        Passes::for_each_piece(block, [&](const Block& piece) {
          passes_.run(place, stages_.rest(), piece,
                      {sums + (piece.row - block.row) * channels_ + piece.column, channels_},
                      scratch);
        });
      }
    });
  }

 private:
  static constexpr int most_lines = 4;

  int32_t taps() const { return pixels_.window[0].size * pixels_.window[1].size; }
  int64_t width() const { return align_up<int64_t>(channels_, own_.lanes); }
  float* biases() const { return packed + taps() * width(); }

  const ByteRoutines& own_;
  Passes passes_;
  HeadStages stages_;
  PixelStep pixels_;
  const ByteSlideRoutine* slide_ = nullptr;
  int channels_;
};

}  // namespace

constinit const Kernel pipit_simd_byte_depthwise =
    kernel_of<ByteDepthwise>(Op::convolution, "int8 depthwise");

}  // namespace pipit::simd
