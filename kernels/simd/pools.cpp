// Pools, and reductions over pixels.
#include "kernels/simd/byte_routines.h"
#include "kernels/simd/kernel_of.h"
#include "kernels/simd/planes.h"

namespace pipit::simd {
namespace {

class FloatFolds {
 public:
  using Element = float;
  explicit FloatFolds(const DeviceContext& context) : routines_(routines_for(context)) {}

  static bool takes(const Step& step) { return has_planes(step); }
  void fold(const Step& step, const Fold& fold) const { routines_.fold(step.reduction, fold); }

 private:
  const Routines& routines_;
};

/// The maximum of a pool stays in bytes, and a sum over pixels becomes f32.
class ByteFolds {
 public:
  using Element = uint8_t;
  explicit ByteFolds(const DeviceContext& context) : routines_(byte_routines_for(context)) {}

  static bool takes(const Step& step) {
    const Tensor &input = step.inputs[0], &output = step.output();
    return input.grid && has_any_planes(step) &&
           (step.op == Op::pool
                ? step.reduction == Reduction::maximum && output.grid == input.grid
                : step.reduction < Reduction::maximum && output.type == DataType::f32);
  }
  void fold(const Step& /*step*/, const FoldOf<uint8_t>& fold) const { routines_.maximum(fold); }
  void fold(const Step& step, const FoldOf<uint8_t, float>& fold) const {
    routines_.sum(fold, step.inputs[0].grid);
  }

 private:
  const ByteRoutines& routines_;
};

/// A window is folded down its columns into one line, and then along that.
template <class Folds, class T = typename Folds::Element>
class Pool : public Planned {
 public:
  Pool(const Step& step, const DeviceContext& context)
      : Planned(context), folds_(context), channels_(step.output().shape[1]) {
    const auto pixels = by_pixels(step);
    if (!pixels || !Folds::takes(pixels->step)) return;
    pixels_ = *pixels;
    constexpr int64_t bytes = sizeof(T);
    offer_bands(Fit::preferred,
                banding_of_images(
                    pixels_, 2 * bytes * step.inputs[0].elements() +
                                 step.output().elements() * bytes *
                                     (int64_t{pixels_.window[0].size} + pixels_.window[1].size)),
                int64_t{pixels_.width} * channels_);
  }

  void run_band(const Band& band) const {
    const PlaneOf<T> input = plane_of<T>(pixels_.step.inputs[0], {}, band.input),
                     output = plane_of<T>(pixels_.step.output(), {}, band.output),
                     line{reinterpret_cast<T*>(band.scratch), channels_};
    const auto& [down, across] = pixels_.window;
    const int64_t width = pixels_.width, output_width = pixels_.output_width;
    // The pixels whose windows lie wholly inside the line are folded together.
    const int64_t inner_first = divide_up(across.pad_begin, across.stride);
    const int64_t inner_end = std::min(
        WindowAxis{across.size, across.stride, across.dilation, across.pad_begin, 0}.positions(
            width),
        output_width);
    for (int64_t at = band.lines.first; at < band.lines.end; ++at) {
      const Taps rows = taps_of(down, at % pixels_.output_height, pixels_.height);
      const bool is_dense = input.row_stride == channels_;
      folds_.fold(
          pixels_.step,
          FoldOf<T>{
              {rows.count > 0
                   ? input.at((at / pixels_.output_height * pixels_.height + rows.first) * width, 0)
                   : line.data,
               input.row_stride},
              line,
              is_dense ? 1 : pixels_.width,
              is_dense ? pixels_.width * channels_ : channels_,
              rows.count,
              down.dilation * width * input.row_stride,
              1});
      for (int64_t x = 0, end = 0; x < output_width; x = end) {
        end = x == inner_first ? std::max(inner_end, x + 1) : x + 1;
        const Taps columns = taps_of(across, x, width);
        const int64_t divisor = pixels_.step.count_padding ? int64_t{down.size} * across.size
                                                           : int64_t{rows.count} * columns.count;
        folds_.fold(pixels_.step,
                    FoldOf<T>{{line.at(columns.first, 0), int64_t{across.stride} * channels_},
                              {output.at(at * output_width + x, 0), output.row_stride},
                              static_cast<int>(end - x),
                              channels_,
                              columns.count,
                              int64_t{across.dilation} * channels_,
                              1 / static_cast<float>(divisor)});
      }
    }
  }

 private:
  struct Taps {
    int64_t first;
    int count;
  };

  /// The taps of a window that lie inside the input.
  static Taps taps_of(const WindowAxis& axis, int64_t position, int64_t extent) {
    const int64_t start = position * axis.stride - axis.pad_begin;
    const int64_t first = std::max<int64_t>(divide_up(-start, axis.dilation), 0),
                  end = std::min<int64_t>(divide_up(extent - start, axis.dilation), axis.size);
    return first < end ? Taps{start + first * axis.dilation, static_cast<int>(end - first)}
                       : Taps{};
  }

  Folds folds_;
  PixelStep pixels_;
  int channels_;
};

/// The sum, mean or maximum of [batch, pixels, channels] over its pixels, as a global pool has it.
template <class Folds, class T = typename Folds::Element>
class PixelReduction : public Planned {
 public:
  PixelReduction(const Step& step, const DeviceContext& context)
      : Planned(context), folds_(context), step_(step) {
    const int rank = step.output().rank;
    if (step.reduction > Reduction::maximum || rank < 2 || step.axes != 1U << (rank - 2) ||
        !Folds::takes(step))
      return;
    pixels_ = step.inputs[0].shape[rank - 2];
    channels_ = step.inputs[0].shape[rank - 1];
    offer = {.fit = Fit::preferred, .scratch_bytes = sizeof(float) * threads * part_size()};
  }

  void run(std::byte* scratch, DeviceContext& context) const {
    const int64_t images = step_.output().elements() / channels_,
                  work = 4 * step_.inputs[0].elements();
    const float scale = step_.reduction == Reduction::mean ? 1 / static_cast<float>(pixels_) : 1;
    // NOLINTNEXTLINE(readability-non-const-parameter): the fold writes it
    const auto fold = [&](const PlaneOf<T>& from, Range rows, float* to, float factor) {
      folds_.fold(step_, FoldOf<T, float>{{from.at(rows.first, 0)},
                                          {to},
                                          1,
                                          channels_,
                                          static_cast<int>(rows.size()),
                                          from.row_stride,
                                          factor});
    };

    if (images > 1) {
      share_out(context, images, work, [&](Range range, int /*task*/) {
        for (int64_t image = range.first; image < range.end; ++image)
          fold(plane_of<T>(step_.inputs[0], matrix_at(step_.output(), image)), {0, pixels_},
               plane_of(step_.output(), matrix_at(step_.output(), image)).at(0, 0), scale);
      });
      return;
    }
    // Each thread folds the pixels that it is likely to have made.
    const Plane parts{floats_of(scratch), part_size()};
    share_out(context, pixels_, work, [&](Range range, int task) {
      fold(plane_of<T>(step_.inputs[0]), range, parts.at(task, 0), 1);
    });
    routines.fold(step_.reduction, {parts,
                                    {floats_of(step_.output())},
                                    1,
                                    channels_,
                                    tasks_for(threads, pixels_, work),
                                    parts.row_stride,
                                    scale});
  }

 private:
  int64_t part_size() const { return align_up<int64_t>(channels_, 16); }

  Folds folds_;
  Step step_;
  int32_t pixels_ = 0, channels_ = 0;
};

}  // namespace

constinit const Kernel pipit_simd_pool = kernel_of<Pool<FloatFolds>>(Op::pool, "window");
constinit const Kernel pipit_simd_byte_pool = kernel_of<Pool<ByteFolds>>(Op::pool, "int8 window");
constinit const Kernel pipit_simd_reduce =
    kernel_of<PixelReduction<FloatFolds>>(Op::reduce, "pixels");
constinit const Kernel pipit_simd_byte_reduce =
    kernel_of<PixelReduction<ByteFolds>>(Op::reduce, "int8 pixels");

}  // namespace pipit::simd
