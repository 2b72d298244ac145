// Winograd's transforms of tiles, for the points 0, 1, -1 and, with m = 4, 2 and -2. winograd.cpp
// has the matching one for weights. Included by routines.cpp only.

template <int Size>
using Line = std::array<Vector, Size>;

HWY_INLINE Line<4> spread(const Line<4>& d) {
  return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]};
}

HWY_INLINE Line<6> spread(const Line<6>& d) {
  const Vector four = splat(4), two = splat(2);
  const Vector even_1 = hn::NegMulAdd(four, d[2], d[4]), odd_1 = hn::NegMulAdd(four, d[1], d[3]);
  const Vector even_2 = d[4] - d[2], odd_2 = d[3] - d[1];
  return {hn::MulAdd(four, d[0] - d[2], even_2),
          even_1 + odd_1,
          even_1 - odd_1,
          hn::MulAdd(two, odd_2, even_2),
          hn::NegMulAdd(two, odd_2, even_2),
          hn::NegMulAdd(four, odd_2, d[5] - d[3])};
}

HWY_INLINE Line<2> collect(const Line<4>& s) { return {s[0] + s[1] + s[2], s[1] - s[2] - s[3]}; }

HWY_INLINE Line<4> collect(const Line<6>& s) {
  const Vector even_1 = s[1] + s[2], odd_1 = s[1] - s[2], even_2 = s[3] + s[4], odd_2 = s[3] - s[4];
  return {s[0] + even_1 + even_2, hn::MulAdd(splat(2), odd_2, odd_1),
          hn::MulAdd(splat(4), even_2, even_1), hn::MulAdd(splat(8), odd_2, odd_1 + s[5])};
}

/// Applies `transform` down the columns of a square that `read(y, x)` gives, then along its rows.
template <int From, int To, class Read, class Transform, class Write>
HWY_INLINE void transform_square(const Read& read, const Transform& transform, const Write& write) {
  Line<From> middle[To];
  HWY_UNROLL(8)
  for (int x = 0; x < From; ++x) {
    Line<From> column;
    HWY_UNROLL(8)
    for (int y = 0; y < From; ++y) column[y] = read(y, x);
    const Line<To> result = transform(column);
    HWY_UNROLL(8)
    for (int y = 0; y < To; ++y) middle[y][x] = result[y];
  }
  HWY_UNROLL(8)
  for (int y = 0; y < To; ++y) {
    const Line<To> result = transform(middle[y]);
    HWY_UNROLL(8)
    for (int x = 0; x < To; ++x) write(result[x], y, x);
  }
}

template <int M>
void transform_input(const float* const* pixels, int channels, float* to,
                     ptrdiff_t position_stride) {
  constexpr int size = M + 2;
  for (int next = 0; next < channels; next += lanes) {
    // The last vector may repeat some channels.
    const int channel = std::min(next, channels - lanes);
    float* target = to + channel;
    transform_square<size, size>([&](int y, int x)
                                     HWY_ATTR { return load(pixels[y * size + x] + channel); },
                                 [](const Line<size>& line) HWY_ATTR { return spread(line); },
                                 [&](Vector value, int /*y*/, int /*x*/) HWY_ATTR {
                                   store(value, target);
                                   target += position_stride;
                                 });
  }
}

template <int M>
void transform_output(const float* from, ptrdiff_t position_stride, int columns, float* to,
                      ptrdiff_t line_stride) {
  constexpr int size = M + 2;
  for (int column = 0; column < columns; column += lanes) {
    transform_square<size, M>(
        [&](int y, int x)
            HWY_ATTR { return load(from + (y * size + x) * position_stride + column); },
        [](const Line<size>& line) HWY_ATTR { return collect(line); },
        [&](Vector value, int y, int x)
            HWY_ATTR { store(value, to + y * line_stride + x * panel + column); });
  }
}
