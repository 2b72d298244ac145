// Transposed convolution. Each tap is a product of a line of the input, which is added to every
// n-th pixel of a line of the output.
#include "kernels/simd/kernel_of.h"
#include "kernels/simd/planes.h"

namespace pipit::simd {
namespace {

class Transposed : public Planned {
 public:
  Transposed(const Step& step, const DeviceContext& context)
      : Planned(context), weights_(step.inputs[1]) {
    Step first_tap = step;
    std::fill_n(first_tap.inputs[1].shape.begin() + 2, step.window.size(), 1);
    const auto pixels = step.window.size() <= 2 ? by_pixels(first_tap) : std::nullopt;
    if (!pixels || !has_planes(pixels->step) || has_operand_under_output(step) ||
        weights_.storage != Storage::constant)
      return;
    pixels_ = *pixels;
    outputs_ = weights_.shape[0] / step.groups;
    // oneDNN is as fast.
    offer.fit = Fit::reluctant;
    offer.packed_bytes = sizeof(float) * taps() * tap_size();
    offer.packed_format = format_of(routines, weights_, step.groups);
  }

  void pack(DeviceContext& /*context*/) const {
    const int32_t across = pixels_.window[1].size, last = weights_.rank - 1;
    for (int32_t tap = 0; tap < taps(); ++tap) {
      Tensor matrix = pixels_.step.inputs[1];
      matrix.data += ptrdiff_t{sizeof(float)} * (tap / across * weights_.strides[last - 1] +
                                                 tap % across * weights_.strides[last]);
      for_each_panel(tap, [&](int /*group*/, Range columns, float* panel) {
        pack_panel(routines, matrix, {}, columns, 1, panel);
      });
    }
  }

  void run(std::byte* /*scratch*/, DeviceContext& context) const {
    const int64_t lines = pixels_.step.output().shape[0] / pixels_.output_width;
    share_out(context, lines, pixels_.step.inputs[0].shape[0] * taps() * tap_size(),
              [&](Range range, int /*task*/) {
                const Epilogue epilogue = epilogue_of(pixels_.step);
                for (int64_t line = range.first; line < range.end; ++line)
                  make_line(line, epilogue);
              });
  }

 private:
  int64_t taps() const { return int64_t{pixels_.window[0].size} * pixels_.window[1].size; }
  int depth() const { return weights_.shape[1]; }
  int64_t group_size() const { return align_up<int64_t>(outputs_, routines.lanes) * depth(); }
  int64_t tap_size() const { return pixels_.step.groups * group_size(); }

  template <class Visit>
  void for_each_panel(int64_t tap, const Visit& visit) const {
    for (int group = 0; group < pixels_.step.groups; ++group) {
      const int64_t start = int64_t{group} * outputs_;
      for (int64_t first = 0; first < outputs_; first += routines.panel) {
        visit(group,
              Range{start + first, start + std::min<int64_t>(first + routines.panel, outputs_)},
              packed + tap * tap_size() + group * group_size() + first * depth());
      }
    }
  }

  void make_line(int64_t line, const Epilogue& epilogue) const {
    const auto& [down, across] = pixels_.window;
    const Block block{line * pixels_.output_width, 0, pixels_.output_width, weights_.shape[0]};
    const Plane input = plane_of(pixels_.step.inputs[0]),
                sums{epilogue.output.at(block.row, 0), epilogue.output.row_stride};
    fill_with_zeros(routines, sums, block.rows, block.columns);
    for (int64_t tap = 0; tap < taps(); ++tap) {
      const int64_t rise = line % pixels_.output_height + down.pad_begin -
                           tap / across.size * down.dilation,
                    shift = tap % across.size * across.dilation - across.pad_begin;
      const Range read{
          std::max<int64_t>(divide_up(-shift, across.stride), 0),
          std::min<int64_t>(divide_up(block.rows - shift, across.stride), pixels_.width)};
      if (rise < 0 || rise % down.stride != 0 || rise / down.stride >= pixels_.height ||
          read.size() <= 0)
        continue;
      const int64_t y = line / pixels_.output_height * pixels_.height + rise / down.stride;
      const Plane target{sums.at(read.first * across.stride + shift, 0),
                         sums.row_stride * across.stride};
      const Epilogue adding{.output = target, .residual = target};
      for_each_panel(tap, [&](int group, Range columns, const float* panel) {
        routines.multiply(
            {.data = input.at(y * pixels_.width + read.first, ptrdiff_t{group} * depth()),
             .row_stride = input.row_stride,
             .depth = depth()},
            panel, adding,
            {0, columns.first, static_cast<int>(read.size()), static_cast<int>(columns.size())},
            {});
      });
    }
    routines.finish(epilogue, block, sums);
  }

  Tensor weights_;
  /// With the weights of the first tap.
  PixelStep pixels_;
  /// Of one group.
  int32_t outputs_ = 0;
};

}  // namespace

constinit const Kernel pipit_simd_transposed_taps =
    kernel_of<Transposed>(Op::transposed_convolution, "taps");

}  // namespace pipit::simd
