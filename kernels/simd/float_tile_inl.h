// The register tile with sums in f32. Included once for each instruction set.

/// `Factors` says what the four bytes of a lane hold.
template <class Factors, int Rows, int Vectors>
class FloatTile {
 public:
  static constexpr int step = 1;
  HWY_INLINE FloatTile(const Head& head, Part last) : last_(last) {
    unroll<Vectors>([&](int vector) PIPIT_INLINE_LAMBDA {
      const Vector bias = vector < Vectors - 1 ? head.bias_at(vector * lanes, Whole{})
                                               : head.bias_at(vector * lanes, last);
      unroll<Rows>([&](int row) PIPIT_INLINE_LAMBDA { sums_[row][vector] = bias; });
    });
  }

  HWY_INLINE void add(const float* const (&left)[Rows], ptrdiff_t k, const float* right) {
    for_each([&](Vector& sum, int row, int column, auto /*part*/) PIPIT_INLINE_LAMBDA {
      sum = Factors::multiply_add(splat(left[row][k]), hn::Load(floats, right + column), sum);
    });
  }

  HWY_INLINE void add(int row, int vector, Vector x) {
    sums_[row][vector] = sums_[row][vector] + x;
  }

  HWY_INLINE void finish(const Head& head, ptrdiff_t first_row) {
    if (head.residual != nullptr) {
      const ptrdiff_t stride = head.residual_stride;
      const float* residual = head.residual + first_row * stride;
      for_each([&](Vector& sum, int row, int column, auto part) PIPIT_INLINE_LAMBDA {
        if (column == 0 && row > 0) residual += stride;
        sum = sum + part.read(residual + column);
      });
    }
    // One bound at a time, since there may be one register to spare.
    if (const float low = head.low; low > -infinity)
      for_each([&](Vector& sum, auto...) PIPIT_INLINE_LAMBDA { sum = hn::Max(splat(low), sum); });
    if (const float high = head.high; high < infinity)
      for_each([&](Vector& sum, auto...) PIPIT_INLINE_LAMBDA { sum = hn::Min(splat(high), sum); });
    const ptrdiff_t stride = head.output_stride;
    float* output = head.output + first_row * stride;
    for_each([&](Vector& sum, int row, int column, auto part) PIPIT_INLINE_LAMBDA {
      if (column == 0 && row > 0) output += stride;
      part.write(sum, output + column);
    });
  }

 private:
  template <class Visit>
  HWY_INLINE void for_each(const Visit& visit) {
    unroll<Rows>([&](int row) PIPIT_INLINE_LAMBDA {
      unroll<Vectors - 1>([&](int vector) PIPIT_INLINE_LAMBDA {
        visit(sums_[row][vector], row, vector * lanes, Whole{});
      });
      visit(sums_[row][Vectors - 1], row, (Vectors - 1) * lanes, last_);
    });
  }

  Vector sums_[Rows][Vectors];
  Part last_;
};

using Stack = StackOf<float, Head>;
