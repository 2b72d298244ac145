// Winograd's transforms for F(m, 3). Included by routines.cpp only.
//
// Besides 0 and infinity, F(2) evaluates at the points ±1, F(4) at ±3/2 and ±2/3, and F(6) at ±1,
// ±2 and ±1/2. The points decide the rounding error: those of F(4) give half that of the usual ±1
// and ±2. The comments below take the finite points as the roots of a polynomial P.

template <int Size>
using Line = std::array<Vector, Size>;

HWY_INLINE Vector plus(Vector x, float factor, Vector y) { return hn::MulAdd(splat(factor), y, x); }

/// A line of a filter at each point p, divided by P'(p).
template <int M>
HWY_INLINE Line<M + 2> weigh(const Line<3>& g) {
  const auto at = [&](float point, float scale) PIPIT_INLINE_LAMBDA {
    return plus(plus(g[0], point * point, g[2]), point, g[1]) * splat(scale);
  };
  if constexpr (M == 2) {
    return {g[0], at(1, 0.5F), at(-1, 0.5F), g[2]};
  } else if constexpr (M == 4) {
    // The values at ±2/3 are also multiplied by (2/3)^3, which makes every factor of `collect`
    // exact in binary.
    constexpr float outer = 8.0F / 65, inner = -12.0F / 65;
    return {g[0], at(1.5F, outer), at(-1.5F, outer), at(2.0F / 3, inner), at(-2.0F / 3, inner),
            g[2]};
  } else {
    return {g[0],
            at(1, -2.0F / 9),
            at(-1, -2.0F / 9),
            at(2, 1.0F / 90),
            at(-2, 1.0F / 90),
            at(0.5F, 32.0F / 45),
            at(-0.5F, 32.0F / 45),
            g[2]};
  }
}

/// The transform of a line of the input. For a point p, its factors are the coefficients of
/// P(x) / (x - p), and for infinity those of P.
HWY_INLINE Line<4> spread(const Line<4>& d) {
  return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]};
}

HWY_INLINE Line<6> spread(const Line<6>& d) {
  const Vector even_1 = plus(d[4], -4.0F / 9, d[2]), odd_1 = plus(d[3], -4.0F / 9, d[1]);
  const Vector even_2 = plus(d[4], -2.25F, d[2]), odd_2 = plus(d[3], -2.25F, d[1]);
  return {plus(d[0] + d[4], -97.0F / 36, d[2]), plus(even_1, 1.5F, odd_1),
          plus(even_1, -1.5F, odd_1),           plus(even_2, 2.0F / 3, odd_2),
          plus(even_2, -2.0F / 3, odd_2),       plus(d[1] + d[5], -97.0F / 36, d[3])};
}

HWY_INLINE Line<8> spread(const Line<8>& d) {
  const Vector even_1 = plus(d[2] + d[6], -4.25F, d[4]), odd_1 = plus(d[1] + d[5], -4.25F, d[3]);
  const Vector even_2 = plus(plus(d[6], 0.25F, d[2]), -1.25F, d[4]),
               odd_2 = plus(plus(d[5], 0.25F, d[1]), -1.25F, d[3]);
  const Vector even_3 = plus(plus(d[6], 4, d[2]), -5, d[4]),
               odd_3 = plus(plus(d[5], 4, d[1]), -5, d[3]);
  return {plus(d[0] - d[6], 5.25F, d[4] - d[2]),
          even_1 + odd_1,
          even_1 - odd_1,
          plus(even_2, 2, odd_2),
          plus(even_2, -2, odd_2),
          plus(even_3, 0.5F, odd_3),
          plus(even_3, -0.5F, odd_3),
          plus(d[7] - d[1], 5.25F, d[3] - d[5])};
}

/// The transform back to a line of pixels. Pixel k weighs the sum at each point p by p^k.
HWY_INLINE Line<2> collect(const Line<4>& s) { return {s[0] + s[1] + s[2], s[1] - s[2] - s[3]}; }

HWY_INLINE Line<4> collect(const Line<6>& s) {
  const Vector even_1 = s[1] + s[2], odd_1 = s[1] - s[2], even_2 = s[3] + s[4], odd_2 = s[3] - s[4];
  return {plus(s[0] + even_1, 3.375F, even_2), plus(odd_1 * splat(1.5F), 2.25F, odd_2),
          plus(even_1 * splat(2.25F), 1.5F, even_2), plus(odd_2 + s[5], 3.375F, odd_1)};
}

HWY_INLINE Line<6> collect(const Line<8>& s) {
  const Vector even_1 = s[1] + s[2], odd_1 = s[1] - s[2], even_2 = s[3] + s[4], odd_2 = s[3] - s[4],
               even_3 = s[5] + s[6], odd_3 = s[5] - s[6];
  return {s[0] + even_1 + even_2 + even_3,
          plus(plus(odd_1, 2, odd_2), 0.5F, odd_3),
          plus(plus(even_1, 4, even_2), 0.25F, even_3),
          plus(plus(odd_1, 8, odd_2), 0.125F, odd_3),
          plus(plus(even_1, 16, even_2), 0.0625F, even_3),
          plus(plus(odd_1 + s[7], 32, odd_2), 0.03125F, odd_3)};
}

/// Applies `transform` down each column that `read(x)` gives, and then along the given rows of the
/// result, which go to `write(y, row)`. A whole square does not fit the registers, and reading it
/// again costs less than storing it. What the rows do not need is never computed.
template <int Size, int... Rows, class Read, class Transform, class Write>
HWY_INLINE void transform_rows(const Read& read, const Transform& transform, const Write& write) {
  constexpr std::array rows{Rows...};
  Line<Size> middle[rows.size()];
  unroll<Size>([&](int x) PIPIT_INLINE_LAMBDA {
    const auto column = transform(read(x));
    unroll<rows.size()>([&](int i) PIPIT_INLINE_LAMBDA { middle[i][x] = column[rows[i]]; });
  });
  unroll<rows.size()>([&](int i) PIPIT_INLINE_LAMBDA { write(rows[i], transform(middle[i])); });
}

/// In the pairs that share their work: the two ends, and each point with its negative.
template <int From, int To, class... Functions>
HWY_INLINE void transform_to_points(const Functions&... functions) {
  transform_rows<From, 0, To - 1>(functions...);
  transform_rows<From, 1, 2>(functions...);
  if constexpr (To > 4) transform_rows<From, 3, 4>(functions...);
  if constexpr (To > 6) transform_rows<From, 5, 6>(functions...);
}

/// The even rows share their work, and so do the odd ones.
template <int M, class... Functions>
HWY_INLINE void transform_to_pixels(const Functions&... functions) {
  [&]<int... Index>(std::integer_sequence<int, Index...>) PIPIT_INLINE_LAMBDA {
    transform_rows<M + 2, 2 * Index...>(functions...);
    transform_rows<M + 2, 2 * Index + 1 ...>(functions...);
  }(std::make_integer_sequence<int, M / 2>());
}

template <int Size>
HWY_INLINE Line<Size> load_line(const float* from, ptrdiff_t stride) {
  Line<Size> line;
  unroll<Size>([&](int i) PIPIT_INLINE_LAMBDA { line[i] = load(from + i * stride); });
  return line;
}

/// Hides where a pointer came from. Otherwise the compiler works out every address of a tile ahead
/// of the loops, and keeps them on the stack.
template <class Pointer>
HWY_INLINE Pointer afresh(Pointer pointer) {
  asm volatile("" : "+r"(pointer));
  return pointer;
}

template <size_t Size>
HWY_INLINE void store_line(const std::array<Vector, Size>& line, float* to, ptrdiff_t stride) {
  unroll<Size>([&](int i) PIPIT_INLINE_LAMBDA { store(line[i], to + i * stride); });
}

template <int M>
void transform_weights(float* weights, ptrdiff_t size) {
  for (float* at = weights; at < weights + size; at += lanes) {
    const Line<9> taps = load_line<9>(at, size);
    transform_to_points<3, M + 2>(
        [&](int x) PIPIT_INLINE_LAMBDA { return Line<3>{taps[x], taps[3 + x], taps[6 + x]}; },
        [](const Line<3>& line) PIPIT_INLINE_LAMBDA { return weigh<M>(line); },
        [&](int y, const Line<M + 2>& line)
            PIPIT_INLINE_LAMBDA { store_line(line, afresh(at + y * (M + 2) * size), size); });
  }
}

/// One vector of channels of a tile.
template <int Size>
HWY_NOINLINE void transform_input(const float* from, ptrdiff_t line_stride, ptrdiff_t pixel_stride,
                                  float* to, ptrdiff_t position_stride) {
  transform_to_points<Size, Size>(
      [&](int x) PIPIT_INLINE_LAMBDA {
        return load_line<Size>(afresh(from + x * pixel_stride), line_stride);
      },
      [](const Line<Size>& line) PIPIT_INLINE_LAMBDA { return spread(line); },
      [&](int y, const Line<Size>& line) PIPIT_INLINE_LAMBDA {
        store_line(line, afresh(to + y * Size * position_stride), position_stride);
      });
}

template <int M>
void transform_inputs(const Lines& lines, int count, int channels, const Tiles& to) {
  constexpr int size = M + 2;
  const bool has_all_lines = lines.starts[0] != nullptr && lines.starts[size - 1] != nullptr;
  for (ptrdiff_t tile = 0, first_x = lines.first_x; tile < count; ++tile, first_x += M) {
    const bool is_inside =
        has_all_lines && first_x >= 0 && first_x + size <= lines.width && channels >= lanes;
    for (ptrdiff_t next = 0; next < channels; next += lanes) {
      // The last vector may repeat some channels.
      const ptrdiff_t channel = std::max<ptrdiff_t>(std::min<ptrdiff_t>(next, channels - lanes), 0);
      float* const target = to.data + tile * to.tile_stride + channel;
      if (is_inside) {
        transform_input<size>(lines.starts[0] + first_x * lines.pixel_stride + channel,
                              lines.starts[1] - lines.starts[0], lines.pixel_stride, target,
                              to.position_stride);
        continue;
      }
      HWY_ALIGN float padded[size * size * lanes];
      const Part part(channels);
      for (ptrdiff_t y = 0; y < size; ++y) {
        const float* const start = lines.starts[y];
        const ptrdiff_t width = start != nullptr ? lines.width : 0;
        unroll<size>([&](int x) PIPIT_INLINE_LAMBDA {
          store(is_within(first_x + x, width)
                    ? part.read(start + (first_x + x) * lines.pixel_stride + channel)
                    : splat(0),
                padded + (y * size + x) * lanes);
        });
      }
      transform_input<size>(padded, size * lanes, lanes, target, to.position_stride);
    }
  }
}

/// One vector of channels of a tile. `head` starts there, and `patch` has what is left from there.
template <int M>
HWY_NOINLINE void transform_output(const float* from, ptrdiff_t position_stride, const Head& head,
                                   const Patch& patch) {
  constexpr int size = M + 2;
  const Part part(patch.block.columns);
  const Vector bias = head.bias_at(0, part);
  transform_to_pixels<M>(
      [&](int x) PIPIT_INLINE_LAMBDA {
        return load_line<size>(afresh(from + x * position_stride), size * position_stride);
      },
      [](const Line<size>& line) PIPIT_INLINE_LAMBDA { return collect(line); },
      [&](int y, Line<M> line) PIPIT_INLINE_LAMBDA {
        if (HWY_UNLIKELY(y >= patch.lines)) return;
        const int pixels = patch.block.rows;
        const auto each = [&](const auto& visit) PIPIT_INLINE_LAMBDA {
          unroll<M>([&](int x) PIPIT_INLINE_LAMBDA {
            if (x == 0 || HWY_LIKELY(x < pixels)) visit(x);
          });
        };
        unroll<M>([&](int x) PIPIT_INLINE_LAMBDA { line[x] = line[x] + bias; });
        if (const float* const residual = head.residual; residual != nullptr) {
          const ptrdiff_t stride = head.residual_stride;
          each([&](int x) PIPIT_INLINE_LAMBDA {
            line[x] = line[x] + part.read(residual + (y * patch.line_rows + x) * stride);
          });
        }
        if (head.clamps)
          unroll<M>([&](int x)
                        PIPIT_INLINE_LAMBDA { line[x] = clamp(line[x], head.low, head.high); });
        const ptrdiff_t stride = head.output_stride;
        float* const output = head.output + y * patch.line_rows * stride;
        each([&](int x) PIPIT_INLINE_LAMBDA { part.write(line[x], output + x * stride); });
      });
}

template <int M>
void transform_outputs(const Tiles& sums, const Epilogue& epilogue, const Patch& patch) {
  for (int tile = 0; tile * M < patch.block.rows; ++tile) {
    for (int column = 0; column < patch.block.columns; column += lanes) {
      const Block rest{patch.block.row + tile * M, patch.block.column + column,
                       patch.block.rows - tile * M, patch.block.columns - column};
      transform_output<M>(sums.data + tile * sums.tile_stride + column, sums.position_stride,
                          Head::of(epilogue, rest), {rest, patch.lines, patch.line_rows});
    }
  }
}

template <int M>
constexpr WinogradRoutines winograd_for{transform_weights<M>, transform_inputs<M>,
                                        transform_outputs<M>};
