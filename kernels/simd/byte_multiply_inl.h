// Products of bytes, whose sums are exact in 32 bits. Included by byte_routines.cpp only.

#ifdef __ARM_FEATURE_DOTPROD
// One instruction for signed bytes on both sides, where mixed ones take two.
constexpr int left_shift = 128;
constexpr bool has_dot_product = true;
#else
constexpr int left_shift = 0;
constexpr bool has_dot_product = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL;
#endif

HWY_INLINE Bytes in_every_word(const uint8_t* four) {
  int32_t word = 0;
  hwy::CopyBytes<sizeof word>(four, &word);
  return hn::BitCast(bytes, hn::Set(integers, word));
}

HWY_INLINE Integers words_at(const float* row, int vector) {
  return hn::Load(integers, reinterpret_cast<const int32_t*>(row) + vector * lanes);
}

HWY_INLINE Integers add_products(Bytes left, Integers weights, Integers sums) {
  constexpr hn::ScalableTag<int8_t> signed_bytes;
  const auto right = hn::BitCast(signed_bytes, weights);
#if HWY_TARGET == HWY_AVX3_DL
  // Through the intrinsic, g++ keeps each sum in two types, and spills them all at every step.
  asm("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(left.raw), "v"(right.raw));
  return sums;
#elif defined(__ARM_FEATURE_DOTPROD)
  const auto shifted = hn::BitCast(signed_bytes, hn::Xor(left, hn::Set(bytes, left_shift)));
  return hn::SumOfMulQuadAccumulate(integers, shifted, right, sums);
#else
  return hn::SumOfMulQuadAccumulate(integers, left, right, sums);
#endif
}

struct PanelHead : ByteHead {
  const float* panel;
};

/// The sums of a row of a tile, on their way out.
template <int Vectors>
class RowFinisher {
 public:
  HWY_INLINE RowFinisher(const PanelHead& head, Part last)
      : head_(head), panel_(head.panel), last_(last) {}

  HWY_INLINE void plainly(const Integers (&sums)[Vectors], uint8_t* to, Vector high) const {
    store_bytes(to, [&](int vector) PIPIT_INLINE_LAMBDA {
      return hn::Min(high, scaled(sums[vector], vector));
    });
  }

  HWY_INLINE void fully(const Integers (&sums)[Vectors], ptrdiff_t row) const {
    Vector values[Vectors];
    const Integers term = hn::Set(integers, head_.row_terms != nullptr ? head_.row_terms[row] : 0);
    for_each([&](int vector, auto /*part*/)
                 PIPIT_INLINE_LAMBDA { values[vector] = scaled(sums[vector] + term, vector); });
    for (int place = 0;; ++place) {
      if (place == head_.residual_place && head_.residual.data != nullptr) {
        const uint8_t* const residual = head_.residual.data + row * head_.residual.row_stride;
        for_each([&](int vector, auto part) PIPIT_INLINE_LAMBDA {
          values[vector] = hn::MulAdd(read_bytes(residual + vector * lanes, part),
                                      splat(head_.residual_factor), values[vector]);
        });
      }
      if (place == head_.roundings.size()) break;
      const ByteHead::Rounding& rounding = head_.roundings[place];
      const bool has_bias = place == 0 && head_.has_late_bias;
      for_each([&](int vector, auto /*part*/) PIPIT_INLINE_LAMBDA {
        values[vector] = hn::MulAdd(
            hn::Round(clamp(values[vector], rounding.low, rounding.high)), splat(rounding.factor),
            has_bias ? panel_row(late_biases, vector) : splat(rounding.shift));
      });
    }
    const auto result = [&](int vector) PIPIT_INLINE_LAMBDA {
      return clamp(values[vector], head_.low, head_.high);
    };
    if (head_.bytes.data != nullptr) {
      store_bytes(head_.bytes.data + row * head_.bytes.row_stride, result);
    } else {
      float* const to = head_.reals.data + row * head_.reals.row_stride;
      for_each([&](int vector, auto part)
                   PIPIT_INLINE_LAMBDA { part.write(result(vector), to + vector * lanes); });
    }
  }

 private:
  template <class Visit>
  HWY_INLINE void for_each(const Visit& visit) const {
    unroll<Vectors - 1>([&](int vector) PIPIT_INLINE_LAMBDA { visit(vector, Whole{}); });
    visit(Vectors - 1, last_);
  }

  HWY_INLINE Vector panel_row(PanelRow row, int vector) const {
    return load(panel_ + (row * Vectors + vector) * lanes);
  }
  HWY_INLINE Vector scaled(Integers sum, int vector) const {
    return hn::MulAdd(hn::ConvertTo(floats, sum), panel_row(scales, vector),
                      panel_row(biases, vector));
  }

  template <class Result>
  HWY_INLINE void store_bytes(uint8_t* to, const Result& result) const {
    const auto whole = [&](int vector)
                           PIPIT_INLINE_LAMBDA { return nearest(result(vector % Vectors)); };
    constexpr hn::CappedTag<uint8_t, std::bit_ceil<size_t>(Vectors * lanes)> used;
    const auto row = hn::ResizeBitCast(used, packed(whole(0), whole(1), whole(2), whole(3)));
    const size_t count = (Vectors - 1) * lanes + last_.count();
    !has_masks&& count == hn::MaxLanes(used) ? hn::StoreU(row, used, to)
                                             : hn::StoreN(row, used, to, count);
  }

  const PanelHead& head_;
  const float* panel_;
  Part last_;
};

template <int Vectors>
HWY_NOINLINE void finish_fully(const PanelHead& HWY_RESTRICT head, Part last,
                               const Integers (*sums)[Vectors], ptrdiff_t first_row, int rows) {
  const RowFinisher<Vectors> finisher(head, last);
  for (int row = 0; row < rows; ++row) finisher.fully(sums[row], first_row + row);
}

/// A head that is not plain takes more registers than the sums leave, so they go through memory.
template <bool IsPlain, int Rows, int Vectors>
class ByteTile {
 public:
  static constexpr int step = 4;

  HWY_INLINE ByteTile(const PanelHead& head, Part last) : last_(last) {
    unroll<Rows * Vectors>([&](int i) PIPIT_INLINE_LAMBDA {
      sums_[i / Vectors][i % Vectors] = words_at(head.panel, i % Vectors);
    });
  }

  HWY_INLINE void add(const uint8_t* const (&left)[Rows], ptrdiff_t k, const float* right) {
    unroll<Rows * Vectors>([&](int i) PIPIT_INLINE_LAMBDA {
      Integers& sum = sums_[i / Vectors][i % Vectors];
      sum = add_products(in_every_word(left[i / Vectors] + k), words_at(right, i % Vectors), sum);
    });
  }

  HWY_INLINE void finish(const PanelHead& head, ptrdiff_t first_row) {
    if constexpr (IsPlain) {
      const RowFinisher<Vectors> finisher(head, last_);
      const ptrdiff_t stride = head.bytes.row_stride;
      uint8_t* const to = head.bytes.data + first_row * stride;
      const Vector high = splat(head.high);
      unroll<Rows>([&](int row) PIPIT_INLINE_LAMBDA {
        finisher.plainly(sums_[row], to + row * stride, high);
      });
    } else {
      Integers stored[Rows][Vectors];
      unroll<Rows * Vectors>([&](int i) PIPIT_INLINE_LAMBDA {
        stored[i / Vectors][i % Vectors] = sums_[i / Vectors][i % Vectors];
      });
      finish_fully<Vectors>(head, last_, stored, first_row, Rows);
    }
  }

 private:
  Integers sums_[Rows][Vectors];
  Part last_;
};

template <int Rows, int Vectors>
using PlainTile = ByteTile<true, Rows, Vectors>;
template <int Rows, int Vectors>
using FullTile = ByteTile<false, Rows, Vectors>;

void multiply(const LeftOf<uint8_t>& left, const float* right, const ByteHead& head, int rows,
              int columns, Ahead ahead) {
  using Stack = StackOf<uint8_t, PanelHead>;
  const int vectors = (columns + lanes - 1) / lanes;
  constexpr int most = has_dot_product ? 8 : 4;
  // Packing bounds a byte from below by itself.
  const bool is_plain = head.roundings.empty() && head.residual.data == nullptr &&
                        head.row_terms == nullptr && head.bytes.data != nullptr && head.low <= 0;
  Tiling(rows, is_plain ? tile_functions_of<Stack, PlainTile, most>(vectors)
                        : tile_functions_of<Stack, FullTile, most>(vectors))
      .run(left, right + panel_rows * vectors * lanes, {head, right}, columns, ahead);
}
