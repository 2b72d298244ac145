// The vector type, and the functions that have vector code. Included by routines.cpp only.
namespace hn = hwy::HWY_NAMESPACE;
using Vector = hn::Vec<hn::ScalableTag<float>>;
constexpr hn::ScalableTag<float> floats;
constexpr int lanes = static_cast<int>(hn::MaxLanes(floats));

HWY_INLINE Vector splat(float x) { return hn::Set(floats, x); }
HWY_INLINE Vector load(const float* from) { return hn::LoadU(floats, from); }
HWY_INLINE void store(Vector x, float* to) { hn::StoreU(x, floats, to); }

/// A whole vector's worth of a row, or what is left at its end.
struct Whole {
  static HWY_INLINE Vector read(const float* from) { return load(from); }
  static HWY_INLINE void write(Vector x, float* to) { store(x, to); }
  static HWY_INLINE Vector keep(Vector x, float /*otherwise*/) { return x; }
};
struct Part {
  size_t count;
  HWY_INLINE Vector read(const float* from) const { return hn::LoadN(floats, from, count); }
  HWY_INLINE void write(Vector x, float* to) const { hn::StoreN(x, floats, to, count); }
  HWY_INLINE Vector keep(Vector x, float otherwise) const {
    return hn::IfThenElse(hn::FirstN(floats, count), x, splat(otherwise));
  }
};

/// Calls `visit(column, Whole or Part)` along a row.
template <class Visit>
HWY_INLINE void for_each_vector(int columns, const Visit& visit) {
  int column = 0;
  for (; column <= columns - lanes; column += lanes) visit(column, Whole{});
  if (column < columns) visit(column, Part{static_cast<size_t>(columns - column)});
}

template <class... Coefficients>
HWY_INLINE Vector polynomial(Vector x, float constant, Coefficients... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return splat(constant);
  } else {
    return hn::MulAdd(polynomial(x, higher...), x, splat(constant));
  }
}

/// Within 2e-7 of e^x. What would be below 1e-37 is 0, and NaN stays NaN.
HWY_INLINE Vector exp_of(Vector x) {
  // Adding this leaves the nearest integer in the low bits, biased as the exponent of half of 2^n.
  const Vector rounder = splat(0x1.8p23F + 126),
               shifted = hn::MulAdd(x, splat(std::numbers::log2e_v<float>), rounder),
               n = shifted - rounder;
  // ln 2 in two parts, the first so short that its product with n is exact.
  constexpr float coarse = 355.0F / 512, fine = static_cast<float>(std::numbers::ln2 - coarse);
  const Vector rest = hn::NegMulAdd(n, splat(fine), hn::NegMulAdd(n, splat(coarse), x));
  const Vector half_power = hn::BitCast(
      floats, hn::ShiftLeft<23>(hn::BitCast(hn::RebindToSigned<decltype(floats)>(), shifted)));
  const Vector result = half_power * polynomial(rest, 2.0F, 2.0F, 1.0F, 2.0F / 6, 2.0F / 24,
                                                2.0F / 119.6F, 2.0F / 718);
  return hn::IfThenZeroElse(x < splat(-86),
                            hn::IfThenElse(x > splat(88.72F), splat(infinity), result));
}

HWY_INLINE Vector sigmoid_times(Vector factor, Vector x) {
  return factor / (splat(1) + exp_of(hn::Neg(x)));
}

HWY_INLINE Vector tanh_of(Vector x) {
  // Near 0 the subtraction would cancel.
  const Vector near_zero =
      x * polynomial(x * x, 1.0F, -1.0F / 3, 2.0F / 15, -17.0F / 315, 62.0F / 2835);
  return hn::IfThenElse(hn::Abs(x) < splat(0.25F), near_zero,
                        sigmoid_times(splat(2), x + x) - splat(1));
}

/// With Abramowitz and Stegun's 7.1.26 for the normal distribution's tail, good to 1e-7.
HWY_INLINE Vector gelu_of(Vector x) {
  const Vector t = splat(1) / hn::MulAdd(hn::Abs(x), splat(0.3275911F * 0.70710678F), splat(1));
  const Vector tail =
      t * polynomial(t, 0.127414796F, -0.142248368F, 0.710706871F, -0.726576014F, 0.530702715F) *
      exp_of(x * x * splat(-0.5F));
  return x * hn::IfThenElse(x < splat(0), tail, splat(1) - tail);
}

HWY_INLINE Vector clamp(Vector x, float low, float high) {
  return hn::Min(splat(high), hn::Max(splat(low), x));
}
