// Frames to inputs. For a line of the input, the frame's lines under it are converted and blended
// into one, and that is blended along its length. Highway includes this file once for each
// instruction set.
#include "kernels/simd/frame.h"

#include <bit>

#include "runtime/band.h"

#define PIPIT_X86_TARGETS (HWY_SSE2 | HWY_AVX2 | HWY_AVX3)
#include "kernels/simd/targets.h"

// NOLINTBEGIN(bugprone-suspicious-include,misc-header-include-cycle)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/frame.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// NOLINTEND(bugprone-suspicious-include,misc-header-include-cycle)

HWY_BEFORE_NAMESPACE();
namespace pipit::simd::HWY_NAMESPACE {
namespace {

#include "kernels/simd/vector_inl.h"

using scalar::FramePlan;
using scalar::Taps;
using Colours = std::array<Vector, 3>;

/// A pixel is red, green, blue and a spare float, so that one small vector holds it.
constexpr hn::FixedTag<float, 4> pixel;
constexpr hn::Rebind<uint8_t, decltype(floats)> bytes;
constexpr hn::RebindToSigned<decltype(floats)> integers;
/// The pixels of the frame and of the input that are on the stack at a time.
constexpr int segment = 768, strip = 256;

template <class Narrow>
HWY_INLINE Vector widened(Narrow samples) {
  return hn::ConvertTo(floats, hn::PromoteTo(integers, samples));
}

/// A vector of pixels as they are stored, from an even `x` on.
template <pipit_pixel_format Format>
HWY_INLINE Colours read_stored(const FramePlan& plan, ptrdiff_t x, ptrdiff_t y) {
  const auto at = [&](int component) { return plan.components[component].at(x, y); };
  if constexpr (Format == PIPIT_NV12 || Format == PIPIT_I420) {
    const Vector chroma = widened(
        Format == PIPIT_NV12
            ? hn::LoadU(bytes, at(1))
            : hn::InterleaveLower(
                  bytes, hn::ZeroExtendVector(bytes, hn::LoadU(hn::Half<decltype(bytes)>(), at(1))),
                  hn::ZeroExtendVector(bytes, hn::LoadU(hn::Half<decltype(bytes)>(), at(2)))));
    return {widened(hn::LoadU(bytes, at(0))), hn::DupEven(chroma), hn::DupOdd(chroma)};
  } else if constexpr (Format == PIPIT_GREY) {
    const Vector grey = widened(hn::LoadU(bytes, at(0)));
    return {grey, grey, grey};
  } else if constexpr (Format == PIPIT_GREY16) {
    // The samples are read as bytes, since a plane may start at an odd address.
    hn::Vec<decltype(bytes)> low, high;
    hn::LoadInterleaved2(bytes, at(0), low, high);
    const Vector grey = hn::Div(hn::MulAdd(widened(high), splat(256), widened(low)),
                                splat(scalar::levels_per_byte_level));
    return {grey, grey, grey};
  } else {
    hn::Vec<decltype(bytes)> a, b, c, d;
    if constexpr (Format == PIPIT_YUYV) hn::LoadInterleaved2(bytes, at(0), a, b);
    if constexpr (Format == PIPIT_UYVY) hn::LoadInterleaved2(bytes, at(1), b, a);
    if constexpr (Format == PIPIT_RGB) hn::LoadInterleaved3(bytes, at(0), a, b, c);
    if constexpr (Format == PIPIT_BGR) hn::LoadInterleaved3(bytes, at(2), c, b, a);
    if constexpr (Format == PIPIT_RGBA) hn::LoadInterleaved4(bytes, at(0), a, b, c, d);
    if constexpr (Format < PIPIT_RGB) {
      return {widened(a), hn::DupEven(widened(b)), hn::DupOdd(widened(b))};
    } else {
      return {widened(a), widened(b), widened(c)};
    }
  }
}

/// Red takes nothing from U, and blue nothing from V.
HWY_INLINE Colours to_rgb(const FramePlan& plan, const Colours& yuv) {
  const auto& rows = plan.to_rgb.rows;
  const Vector luma = hn::Max(yuv[0], splat(plan.black));
  Colours rgb;
  unroll<3>([&](int i) PIPIT_INLINE_LAMBDA {
    Vector sum = hn::MulAdd(luma, splat(rows[i][0]), splat(rows[i][3]));
    if (i != 0) sum = hn::MulAdd(yuv[1], splat(rows[i][1]), sum);
    if (i != 2) sum = hn::MulAdd(yuv[2], splat(rows[i][2]), sum);
    rgb[i] = hn::Min(hn::Max(sum, splat(0)), splat(255));
  });
  return rgb;
}

/// Blends `lines` of the frame into pixels, from the even `columns.first` on.
template <pipit_pixel_format Format>
HWY_NOINLINE void blend_lines(const FramePlan& shared, const Taps lines, Range columns,
                              float* HWY_RESTRICT to) {
  const FramePlan plan = shared;
  // A bilinear filter has no more.
  const std::array first_weights{lines.weight(0), lines.weight(1)};
  ptrdiff_t x = columns.first;
  for (; x < columns.end && x + lanes <= plan.frame_width; x += lanes, to += 4 * lanes) {
    Colours sum{splat(0), splat(0), splat(0)};
    for (int line = 0; line < lines.count; ++line) {
      Colours rgb = read_stored<Format>(plan, x, lines.first + line);
      if constexpr (Format < PIPIT_RGB) rgb = to_rgb(plan, rgb);
      const Vector weight = splat(line < 2 ? first_weights[line] : lines.weight(line));
      unroll<3>([&](int i) PIPIT_INLINE_LAMBDA { sum[i] = hn::MulAdd(rgb[i], weight, sum[i]); });
    }
    hn::StoreInterleaved4(sum[0], sum[1], sum[2], sum[2], floats, to);
  }
  // A vector would read past the frame's edge.
  for (; x < columns.end; ++x, to += 4) {
    std::fill_n(to, 4, 0.0F);
    for (int line = 0; line < lines.count; ++line) {
      const scalar::Colour rgb = plan.read(static_cast<int32_t>(x), lines.first + line);
      for (int i = 0; i < 3; ++i) to[i] += rgb[i] * lines.weight(line);
    }
  }
}

constexpr std::array blend_lines_of{
    blend_lines<PIPIT_NV12>, blend_lines<PIPIT_I420>, blend_lines<PIPIT_YUYV>,
    blend_lines<PIPIT_UYVY>, blend_lines<PIPIT_RGB>,  blend_lines<PIPIT_BGR>,
    blend_lines<PIPIT_RGBA>, blend_lines<PIPIT_GREY>, blend_lines<PIPIT_GREY16>};

/// Some columns of the input, on their way down its lines.
class Strip {
 public:
  /// Takes columns from `first` on, as many as suit.
  Strip(const FramePlan& plan, int32_t first)
      : plan_(plan), first_(first), is_covered_(plan.across.covers(first)) {
    const scalar::FrameAxis& axis = plan.across;
    for (; count_ < strip && end() < axis.extent && axis.covers(end()) == is_covered_; ++count_) {
      if (!is_covered_) continue;
      const Taps taps = axis.taps_at(end());
      if (count_ == 0) read_.first = taps.first & ~1;
      if (count_ > 0 && taps.first + taps.count > read_.first + segment) break;
      read_.end = taps.first + taps.count;
      taps_[count_] = taps;
      // The second tap is the first again where there is only one.
      const int32_t at = 4 * static_cast<int32_t>(taps.first - read_.first);
      pairs_[count_] = {static_cast<uint16_t>(at), static_cast<uint16_t>(at + 4 * (taps.count - 1)),
                        taps.weight(0)};
    }
  }

  int32_t end() const { return first_ + count_; }

  void make_line(int32_t y) {
    if (is_covered_ && plan_.down.covers(y)) {
      resample(plan_.down.taps_at(y));
    } else {
      for (int i = 0; i < 4 * count_; i += lanes) store(splat(plan_.fill), results_ + i);
    }
    write(ptrdiff_t{y} * plan_.across.extent + first_);
  }

 private:
  struct Pair {
    uint16_t left, right;
    float left_weight;
  };

  void resample(const Taps& lines) {
    const auto blend = blend_lines_of[plan_.format];
    if (plan_.across.reach == 1) {
      blend(plan_, lines, read_, line_);
      for (ptrdiff_t i = 0, count = count_; i < count; ++i) {
        const Pair pair = pairs_[i];
        const auto left = hn::Load(pixel, line_ + pair.left),
                   right = hn::Load(pixel, line_ + pair.right);
        hn::Store(hn::MulAdd(left - right, hn::Set(pixel, pair.left_weight), right), pixel,
                  results_ + 4 * i);
      }
      return;
    }
    std::fill_n(results_, 4 * count_, 0.0F);
    // There is a second segment only if one pixel's taps fill the first.
    for (int64_t start = read_.first; start < read_.end; start += segment) {
      const Range columns{start, std::min(start + segment, read_.end)};
      blend(plan_, lines, columns, line_);
      for (ptrdiff_t i = 0; i < count_; ++i) add_taps(taps_[i], columns, results_ + 4 * i);
    }
  }

  HWY_INLINE void add_taps(const Taps& taps, Range columns, float* to) const {
    auto sum = hn::Load(pixel, to);
    const int64_t end = std::min<int64_t>(taps.first + taps.count, columns.end);
    for (int64_t x = std::max<int64_t>(taps.first, columns.first); x < end; ++x)
      sum = hn::MulAdd(hn::Load(pixel, line_ + 4 * (x - columns.first)),
                       hn::Set(pixel, taps.weight(static_cast<int32_t>(x - taps.first))), sum);
    hn::Store(sum, pixel, to);
  }

  void write(ptrdiff_t first_pixel) const {
    const scalar::ColourMap map = plan_.to_input;
    const ptrdiff_t count = count_, pixel_stride = plan_.pixel_stride,
                    channel_stride = plan_.channel_stride, channels = plan_.channels;
    auto* const input = reinterpret_cast<float*>(plan_.input);
    if (plan_.type != DataType::f32 || count < lanes) {
      for (ptrdiff_t i = 0; i < count; ++i)
        plan_.write(first_pixel + i, {results_[4 * i], results_[4 * i + 1], results_[4 * i + 2]});
      return;
    }
    for (ptrdiff_t next = 0; next < count; next += lanes) {
      // The last vector may repeat some pixels.
      const ptrdiff_t i = std::min(next, count - lanes);
      Vector red, green, blue, spare;
      hn::LoadInterleaved4(floats, results_ + 4 * i, red, green, blue, spare);
      const auto channel = [&](ptrdiff_t index) PIPIT_INLINE_LAMBDA {
        const auto& row = map.rows[index];
        return hn::MulAdd(
            red, splat(row[0]),
            hn::MulAdd(green, splat(row[1]), hn::MulAdd(blue, splat(row[2]), splat(row[3]))));
      };
      float* const to = input + (first_pixel + i) * pixel_stride;
      if (pixel_stride == 3) {
        hn::StoreInterleaved3(channel(0), channel(1), channel(2), floats, to);
      } else {
        for (ptrdiff_t index = 0; index < channels; ++index)
          store(channel(index), to + index * channel_stride);
      }
    }
  }

  const FramePlan& plan_;
  int32_t first_, count_ = 0;
  bool is_covered_;
  Range read_;
  std::array<Taps, strip> taps_;
  std::array<Pair, strip> pairs_;
  HWY_ALIGN float line_[4 * segment];
  HWY_ALIGN float results_[4 * strip];
};

void convert_lines(const FramePlan& plan, Range lines) {
  for (int32_t x = 0; x < plan.across.extent;) {
    Strip columns(plan, x);
    for (auto y = static_cast<int32_t>(lines.first); y < lines.end; ++y) columns.make_line(y);
    x = columns.end();
  }
}

}  // namespace
}  // namespace pipit::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pipit::simd {

void convert_frame(const scalar::FramePlan& plan, DeviceContext& context) {
  const auto convert = PIPIT_FOR_SET(convert_lines, context.instruction_set());
  const int64_t extent = plan.down.extent;
  // The lines that the frame covers take most of the work, so each kind is shared out on its own.
  const int64_t top = std::max(plan.down.offset, 0),
                bottom = std::min<int64_t>(plan.down.offset + plan.down.scaled, extent);
  const int tasks =
      tasks_for(context.threads(), extent,
                8 * (extent * plan.across.extent + int64_t{plan.down.size} * plan.across.size));
  context.parallel_for(tasks, [&](int task) {
    for (const Range part : {Range{0, top}, Range{top, bottom}, Range{bottom, extent}}) {
      const Range own = share_of(part.size(), task, tasks);
      if (own.size() > 0) convert(plan, {part.first + own.first, part.first + own.end});
    }
  });
}

}  // namespace pipit::simd
#endif
