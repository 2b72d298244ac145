// Depthwise convolution of bytes: in f32, or by dot products down the window's columns. Included by
// byte_routines.cpp only.

/// How a slider reads bytes, and writes bytes or f32.
struct ByteEnds {
  static constexpr bool has_zero_padding = false;

  float zero_point, low, high;
  const float* bias;
  uint8_t* bytes_out;
  float* reals_out;
  ptrdiff_t output_stride;

  HWY_INLINE Vector padding() const { return splat(zero_point); }
  HWY_INLINE Vector bias_at(ptrdiff_t channel, Part /*part*/) const { return load(bias + channel); }
  static HWY_INLINE Vector read(const uint8_t* from, Part part) { return read_bytes(from, part); }

  template <int Height>
  HWY_INLINE void write(Vector (&results)[Height], ptrdiff_t offset, ptrdiff_t line_stride,
                        Part part) const {
    if (HWY_LIKELY(bytes_out != nullptr)) {
      unroll<Height>([&](int line) PIPIT_INLINE_LAMBDA {
        write_bytes(clamp(results[line], low, high), bytes_out + offset + line * line_stride, part);
      });
    } else {
      unroll<Height>([&](int line) PIPIT_INLINE_LAMBDA {
        part.write(clamp(results[line], low, high), reals_out + offset + line * line_stride);
      });
    }
  }
};

template <int Size, int Stride>
void slide(const LinesOf<uint8_t>& lines, int zero_point, const float* weights, const float* bias,
           const ByteHead& head, const Patch& patch) {
  const ByteEnds ends{static_cast<float>(zero_point),
                      head.low,
                      head.high,
                      bias,
                      head.bytes.data,
                      head.reals.data,
                      head.bytes.data != nullptr ? head.bytes.row_stride : head.reals.row_stride};
  slide_patch<Size, Stride>(lines, weights, ends, patch, nullptr, nullptr);
}

template <int Index, int Size = sliding_windows[Index].size,
          int Stride = sliding_windows[Index].stride>
constexpr ByteSlideRoutine slide_for{most_lines(Size, Stride), slide<Size, Stride>};

/// Something for each byte of a vector, in the order of `dot_place_of`.
struct Quarters {
  Integers at[4];
};

/// Each word has a byte of each, in this order.
HWY_INLINE Quarters interleaved(Bytes a, Bytes b, Bytes c, Bytes d) {
  constexpr hn::Repartition<uint16_t, decltype(bytes)> pairs;
  constexpr hn::RebindToUnsigned<decltype(integers)> words;
  const auto low_ab = hn::ZipLower(pairs, a, b), high_ab = hn::ZipUpper(pairs, a, b),
             low_cd = hn::ZipLower(pairs, c, d), high_cd = hn::ZipUpper(pairs, c, d);
  return {{hn::BitCast(integers, hn::ZipLower(words, low_ab, low_cd)),
           hn::BitCast(integers, hn::ZipUpper(words, low_ab, low_cd)),
           hn::BitCast(integers, hn::ZipLower(words, high_ab, high_cd)),
           hn::BitCast(integers, hn::ZipUpper(words, high_ab, high_cd))}};
}

struct DotEnds {
  static constexpr bool has_zero_padding = false;

  uint8_t zero_point, low;
  float high;
  uint8_t* output;
  ptrdiff_t output_stride;

  HWY_INLINE Bytes padding() const { return hn::Set(bytes, zero_point); }

  static HWY_INLINE Bytes read(const uint8_t* from, ptrdiff_t count) {
    return read_vector(from, count);
  }

  template <int Height>
  HWY_INLINE void write(Bytes (&results)[Height], ptrdiff_t offset, ptrdiff_t line_stride,
                        ptrdiff_t count) const {
    unroll<Height>([&](int line) PIPIT_INLINE_LAMBDA {
      write_vector(hn::Max(results[line], hn::Set(bytes, low)),
                   output + offset + line * line_stride, count);
    });
  }
};

/// Four lines of a column make a word, which serves every window that it overlaps.
template <int Size, int Stride, int Height>
struct DotSlider : OpenSums<Quarters, Size, Stride, Height> {
  using Sums = OpenSums<Quarters, Size, Stride, Height>;
  using Sums::open, Sums::span;
  static constexpr int channels = vector_bytes, weight_count = dot_rows(Size);
  using Extent = ptrdiff_t;
  static_assert(dot_row_of(Size, -(Height - 1) * Stride, 0) >= first_dot_taps);

  HWY_INLINE DotSlider(const float* weights, const DotEnds& ends, ptrdiff_t /*channel*/,
                       Extent /*count*/)
      : Sums(weights,
             {{hn::Zero(integers), hn::Zero(integers), hn::Zero(integers), hn::Zero(integers)}}),
        high_(splat(ends.high)) {}

  template <class Read>
  HWY_INLINE void add(int phase, const Read& read) {
    unroll<(span + 3) / 4>([&](int word) PIPIT_INLINE_LAMBDA {
      // Lines past the last have weights of zero.
      const auto line_of = [&](int byte) PIPIT_INLINE_LAMBDA {
        return 4 * word + byte < span ? read(4 * word + byte) : hn::Zero(bytes);
      };
      const Quarters column = interleaved(line_of(0), line_of(1), line_of(2), line_of(3));
      unroll<Height * open * 4>([&](int i) PIPIT_INLINE_LAMBDA {
        const int quarter = i % 4, line = i / 4 / open, age = i / 4 % open,
                  tap_x = age * Stride + phase, tap_y = 4 * word - line * Stride;
        if (tap_x >= Size || tap_y >= Size) return;
        Integers& sum = this->sums_[line][age].at[quarter];
        sum = add_products(hn::BitCast(bytes, column.at[quarter]),
                           words_at(row(dot_row_of(Size, tap_y, tap_x)), quarter), sum);
      });
    });
  }

  HWY_INLINE Bytes result(int line) const {
    const auto steps = [&](int quarter) PIPIT_INLINE_LAMBDA {
      const Vector sum = hn::ConvertTo(floats, this->sums_[line][open - 1].at[quarter]);
      return nearest(hn::Min(high_, hn::MulAdd(sum, load(row(dot_scales) + quarter * lanes),
                                               load(row(dot_biases) + quarter * lanes))));
    };
    return packed_by_block(steps(0), steps(1), steps(2), steps(3));
  }

 private:
  HWY_INLINE const float* row(int index) const { return this->weights_ + index * channels; }

  Vector high_;
};

/// As many as have registers for their sums, and fill whole words.
constexpr int most_dot_lines(int size, int stride) { return (size == 3) == (stride == 1) ? 2 : 1; }

template <int Size, int Stride>
void slide_dots(const LinesOf<uint8_t>& lines, int zero_point, const float* weights,
                const float* /*biases*/, const ByteHead& head, const Patch& patch) {
  const DotEnds ends{static_cast<uint8_t>(zero_point), static_cast<uint8_t>(std::rint(head.low)),
                     head.high, head.bytes.data, head.bytes.row_stride};
  slide_patch<Size, Stride, most_dot_lines(Size, Stride), DotSlider>(lines, weights, ends, patch,
                                                                     nullptr, nullptr);
}

template <int Index, int Size = sliding_windows[Index].size,
          int Stride = sliding_windows[Index].stride>
constexpr ByteSlideRoutine dot_slide_for() {
  if constexpr (has_dot_product) {
    return {most_dot_lines(Size, Stride), slide_dots<Size, Stride>};
  } else {
    return {};
  }
}
