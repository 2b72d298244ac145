// Depthwise convolution and pools. Included by routines.cpp only.

/// One vector of channels on its way along `Height` lines of the output. It holds the sums of the
/// pixels whose windows it is in, so each input is loaded once.
template <int Size, int Stride, int Height>
class Slider {
 public:
  static constexpr int open = (Size + Stride - 1) / Stride, span = (Height - 1) * Stride + Size;

  HWY_INLINE Slider(const float* weights, Vector bias) : weights_(weights), bias_(bias) {
    unroll<Height * open>([&](int i) PIPIT_INLINE_LAMBDA { sums_[i / open][i % open] = bias; });
  }

  /// Adds a column of pixels, `phase` after the start of the newest window.
  HWY_INLINE void add(const float* const (&starts)[span], ptrdiff_t offset, int phase, Part part) {
    Vector values[span];
    unroll<span>([&](int y) PIPIT_INLINE_LAMBDA {
      values[y] = HWY_LIKELY(starts[y] != nullptr) ? part.read(starts[y] + offset) : splat(0);
    });
    unroll<Size * open>([&](int i) PIPIT_INLINE_LAMBDA {
      const int tap_y = i / open, age = i % open, tap_x = age * Stride + phase;
      if (tap_x >= Size) return;
      const Vector weight = hn::Load(floats, weights_ + (tap_y * Size + tap_x) * lanes);
      unroll<Height>([&](int line) PIPIT_INLINE_LAMBDA {
        sums_[line][age] = hn::MulAdd(values[line * Stride + tap_y], weight, sums_[line][age]);
      });
    });
  }

  HWY_INLINE Vector oldest(int line) const { return sums_[line][open - 1]; }

  HWY_INLINE void move_on() {
    unroll<Height>([&](int line) PIPIT_INLINE_LAMBDA {
      unroll<open - 1>([&](int i) PIPIT_INLINE_LAMBDA {
        sums_[line][open - 1 - i] = sums_[line][open - 2 - i];
      });
      sums_[line][0] = bias_;
    });
  }

 private:
  Vector sums_[Height][open];
  const float* HWY_RESTRICT weights_;
  Vector bias_;
};

template <int Size, int Stride, int Height>
HWY_NOINLINE void slide_lines(const Lines& lines, const float* HWY_RESTRICT weights,
                              const Head head, const Patch patch, const float* next_input,
                              const float* next_output) {
  using Window = Slider<Size, Stride, Height>;
  const float* starts[Window::span];
  std::copy_n(lines.starts.begin(), Window::span, starts);
  const ptrdiff_t pixel_stride = lines.pixel_stride, first_x = lines.first_x,
                  line_stride = patch.line_rows * head.output_stride,
                  output_stride = patch.pixel_rows * head.output_stride;
  const ptrdiff_t width = lines.width;

  for (ptrdiff_t channel = 0; channel < patch.block.columns; channel += lanes) {
    const Part part(patch.block.columns - channel);
    Window window(weights + channel * Size * Size, head.bias_at(channel, part));
    ptrdiff_t x = first_x;
    for (ptrdiff_t pixel = 1 - Window::open; pixel < patch.block.rows; ++pixel) {
      unroll<Stride>([&](int phase) PIPIT_INLINE_LAMBDA {
        if (HWY_LIKELY(is_within(x, width)))
          window.add(starts, x * pixel_stride + channel, phase, part);
        ++x;
      });
      if (HWY_LIKELY(pixel >= 0)) {
        // A vector's pixels are too far apart for the hardware to fetch ahead.
        if (next_input != nullptr) fetch_on<Height * Stride * Stride * lanes>(next_input);
        if (next_output != nullptr) fetch_on<Height * lanes>(next_output);
        float* const target = head.output + pixel * output_stride + channel;
        Vector results[Height];
        unroll<Height>([&](int line) PIPIT_INLINE_LAMBDA { results[line] = window.oldest(line); });
        if (head.clamps)
          unroll<Height>([&](int line) PIPIT_INLINE_LAMBDA {
            results[line] = clamp(results[line], head.low, head.high);
          });
        unroll<Height>([&](int line) PIPIT_INLINE_LAMBDA {
          part.write(results[line], target + line * line_stride);
        });
      }
      window.move_on();
    }
  }
}

template <int Size, int Stride, int Height>
void slide(const Lines& lines, const float* weights, const Epilogue& epilogue, const Patch& patch,
           const float* next_input, const float* next_output) {
  if constexpr (Height > 1) {
    if (patch.lines < Height)
      return slide<Size, Stride, Height - 1>(lines, weights, epilogue, patch, next_input,
                                             next_output);
  }
  slide_lines<Size, Stride, Height>(lines, weights, Head::of(epilogue, patch.block), patch,
                                    next_input, next_output);
}

/// As many as have registers for their sums and for a column of the input.
constexpr int most_lines(int size, int stride) {
  return std::min((registers - size + stride) / ((size + stride - 1) / stride + stride), 4);
}

template <int Index, int Size = sliding_windows[Index].size,
          int Stride = sliding_windows[Index].stride>
constexpr SlideRoutine slide_for{most_lines(Size, Stride),
                                 slide<Size, Stride, most_lines(Size, Stride)>};

void add_tap(const Plane& from, const float* weights, int taps, const Plane& to, int pixels,
             int channels) {
  for (ptrdiff_t pixel = 0; pixel < pixels; ++pixel) {
    const float* const source = from.at(pixel, 0);
    float* const target = to.at(pixel, 0);
    for_each_vector(channels, [&](ptrdiff_t channel, auto part) PIPIT_INLINE_LAMBDA {
      part.write(hn::MulAdd(part.read(source + channel), load(weights + channel * taps),
                            part.read(target + channel)),
                 target + channel);
    });
  }
}

/// `Count` vectors from `from` on. Short runs keep a sum accurate.
template <bool IsMaximum, int Count, class AnyPart>
HWY_INLINE void fold_vectors(const Fold& fold, const float* from, float* to, AnyPart part) {
  constexpr int run = 64;
  const auto combine = [](Vector a, Vector b)
                           PIPIT_INLINE_LAMBDA { return IsMaximum ? hn::Max(a, b) : a + b; };
  Vector totals[Count];
  unroll<Count>([&](int i) PIPIT_INLINE_LAMBDA { totals[i] = splat(IsMaximum ? -infinity : 0); });
  for (int left = fold.taps; left > 0; left -= run, from += fold.tap_stride) {
    Vector sums[Count];
    unroll<Count>([&](int i) PIPIT_INLINE_LAMBDA { sums[i] = part.read(from + i * lanes); });
    for (int tap = std::min(left, run); tap > 1; --tap) {
      from += fold.tap_stride;
      unroll<Count>([&](int i) PIPIT_INLINE_LAMBDA {
        sums[i] = combine(sums[i], part.read(from + i * lanes));
      });
    }
    unroll<Count>([&](int i) PIPIT_INLINE_LAMBDA { totals[i] = combine(totals[i], sums[i]); });
  }
  unroll<Count>([&](int i) PIPIT_INLINE_LAMBDA {
    part.write(IsMaximum ? totals[i] : totals[i] * splat(fold.scale), to + i * lanes);
  });
}

template <bool IsMaximum>
void fold_as(const Fold fold) {
  for (ptrdiff_t row = 0; row < fold.rows; ++row) {
    const float* const from = fold.from.data + row * fold.from.row_stride;
    float* const to = fold.to.data + row * fold.to.row_stride;
    ptrdiff_t column = 0;
    for (; column <= fold.columns - 4 * lanes; column += 4 * lanes)
      fold_vectors<IsMaximum, 4>(fold, from + column, to + column, Whole{});
    for (; column < fold.columns; column += lanes)
      fold_vectors<IsMaximum, 1>(fold, from + column, to + column, Part(fold.columns - column));
  }
}

/// The usual windows of a max pool are too short to pay for a loop.
template <int Taps>
void fold_maximum_of(const Fold fold) {
  for (ptrdiff_t row = 0; row < fold.rows; ++row) {
    const float* const from = fold.from.data + row * fold.from.row_stride;
    float* const to = fold.to.data + row * fold.to.row_stride;
    for_each_vector(fold.columns, [&](ptrdiff_t column, auto part) PIPIT_INLINE_LAMBDA {
      Vector peak = part.read(from + column);
      unroll<Taps - 1>([&](int tap) PIPIT_INLINE_LAMBDA {
        peak = hn::Max(peak, part.read(from + (tap + 1) * fold.tap_stride + column));
      });
      part.write(peak, to + column);
    });
  }
}

void fold(Reduction reduction, const Fold& fold) {
  const auto maximum =
      fold.taps == 2 ? fold_maximum_of<2> : (fold.taps == 3 ? fold_maximum_of<3> : fold_as<true>);
  (reduction == Reduction::maximum ? maximum : fold_as<false>)(fold);
}
