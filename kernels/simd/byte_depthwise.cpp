// Depthwise convolution of a quantized input, with weights in i8 or in f32.

#include "kernels/scalar/quantized.h"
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
    const Tensor &weights = step.inputs[1], &scales = step.inputs[2];
    const bool suits = step.groups == channels_ && step.inputs[0].shape[1] == channels_ &&
                       step.inputs[0].grid && weights.storage == Storage::constant &&
                       (has_scaled_weights(step)
                            ? scales.storage == Storage::constant && scales.varies_only_along(1)
                            : weights.type == DataType::f32);
    const auto pixels = suits ? by_pixels(step) : std::nullopt;
    if (!pixels || !has_byte_planes(pixels->step)) return;
    pixels_ = *pixels;
    stages_ = {pixels_.step, false};
    const bool suits_dots = has_scaled_weights(step) && step.output().grid &&
                            !stages_.has_rest(step) && 8 * channels_ >= 3 * dot_channels();
    uses_dots_ = suits_dots && own_.has_dot_product;
    const auto& slides = uses_dots_ ? own_.dot_slides : own_.slides;
    for (size_t index = 0; index < slides.size(); ++index) {
      const auto is_its = [&](const WindowAxis& axis) {
        return axis.size == sliding_windows[index].size &&
               axis.stride == sliding_windows[index].stride && axis.dilation == 1;
      };
      if (std::ranges::all_of(pixels->window, is_its)) slide_ = &slides[index];
    }
    if (slide_ == nullptr) return;
    offer_bands(Fit::preferred,
                banding_of_images(pixels_, pixels_.step.output().shape[0] * width() * (taps() + 8)),
                stages_.has_rest(step) ? Passes::scratch_floats +
                                             most_lines * pixels_.output_width * int64_t{channels_}
                                       : 0);
    // A stand-in context cannot tell whether there are dot products.
    offer.packed_bytes = sizeof(float) * (suits_dots ? dot_rows(pixels_.window[0].size) *
                                                           align_up(channels_, dot_channels())
                                                     : (taps() + 1) * width());
    offer.packed_format =
        format_of(routines, pixels_.step.inputs[1], own_.lanes, uses_dots_ ? 1 : 0) ^
        stages_.format(pixels_.step);
  }

  void pack(DeviceContext& /*context*/) const {
    std::fill_n(packed, offer.packed_bytes / sizeof(float), 0.0F);
    for (int32_t channel = 0; channel < channels_; ++channel)
      uses_dots_ ? pack_words(channel) : pack_reals(channel);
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
  int32_t dot_channels() const { return 4 * own_.lanes; }
  float* biases() const { return packed + taps() * width(); }

  float weight_at(int32_t channel, int32_t tap) const {
    const Tensor& weights = pixels_.step.inputs[1];
    return scalar::Quantized::load(weights, weights.offset_of({channel, tap}));
  }

  /// From a sum of weights times bytes to what the head starts from.
  float scale_of(int32_t channel) const {
    const Step& step = pixels_.step;
    return (has_scaled_weights(step)
                ? floats_of(step.inputs[2])[step.inputs[2].offset_of({0, channel})]
                : 1) *
           step.inputs[0].grid.scale * stages_.factor();
  }

  /// For sums of bytes less `shift`, so it takes the rest of the zero point off.
  float bias_of(int32_t channel, int shift) const {
    double bias = stages_.bias_of(pixels_.step, channel);
    for (int32_t tap = 0; tap < taps(); ++tap)
      bias -= static_cast<double>(weight_at(channel, tap) * scale_of(channel)) *
              (pixels_.step.inputs[0].grid.zero_point - shift);
    return static_cast<float>(bias);
  }

  void pack_reals(int32_t channel) const {
    const int32_t lane = channel % own_.lanes;
    for (int32_t tap = 0; tap < taps(); ++tap)
      packed[int64_t{channel - lane} * taps() + tap * own_.lanes + lane] =
          weight_at(channel, tap) * scale_of(channel);
    biases()[channel] = bias_of(channel, 0);
  }

  void pack_words(int32_t channel) const {
    const int size = pixels_.window[0].size, inner = channel % dot_channels();
    const auto entry = [&](int64_t row) {
      return packed + int64_t{channel - inner} * dot_rows(size) + row * dot_channels() +
             dot_place_of(inner, own_.lanes);
    };
    *entry(dot_scales) = scale_of(channel);
    *entry(dot_biases) = bias_of(channel, own_.left_shift);
    for (int32_t tap = 0; tap < taps(); ++tap) {
      for (int byte = 0; byte < 4; ++byte) {
        if (const int row = dot_row_of(size, tap / size - byte, tap % size); row >= first_dot_taps)
          reinterpret_cast<int8_t*>(entry(row))[byte] =
              static_cast<int8_t>(weight_at(channel, tap));
      }
    }
  }

  const ByteRoutines& own_;
  Passes passes_;
  HeadStages stages_;
  PixelStep pixels_;
  const ByteSlideRoutine* slide_ = nullptr;
  int channels_;
  bool uses_dots_ = false;
};

}  // namespace

constinit const Kernel pipit_simd_byte_depthwise =
    kernel_of<ByteDepthwise>(Op::convolution, "int8 depthwise");

}  // namespace pipit::simd
