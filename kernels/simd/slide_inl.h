// Depthwise convolution and pools. Included by routines.cpp only.

/// How a slider reads and writes f32.
struct FloatEnds : Head {
  static constexpr bool has_zero_padding = true;

  static HWY_INLINE Vector padding() { return splat(0); }
  static HWY_INLINE Vector read(const float* from, Part part) { return part.read(from); }

  template <int Height>
  HWY_INLINE void write(Vector (&results)[Height], ptrdiff_t offset, ptrdiff_t line_stride,
                        Part part) const {
    if (clamps)
      unroll<Height>([&](int line)
                         PIPIT_INLINE_LAMBDA { results[line] = clamp(results[line], low, high); });
    unroll<Height>([&](int line) PIPIT_INLINE_LAMBDA {
      part.write(results[line], output + offset + line * line_stride);
    });
  }
};

template <int Size, int Stride>
void slide(const Lines& lines, const float* weights, const Epilogue& epilogue, const Patch& patch,
           const float* next_input, const float* next_output) {
  slide_patch<Size, Stride>(lines, weights, FloatEnds{Head::of(epilogue, patch.block)}, patch,
                            next_input, next_output);
}

template <int Index, int Size = sliding_windows[Index].size,
          int Stride = sliding_windows[Index].stride>
constexpr SlideRoutine slide_for{most_lines(Size, Stride), slide<Size, Stride>};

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
