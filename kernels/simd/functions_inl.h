// The functions that have vector code. Included by routines.cpp only.

template <class... Coefficients>
HWY_INLINE Vector polynomial(Vector x, float constant, Coefficients... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return splat(constant);
  } else {
    return hn::MulAdd(polynomial(x, higher...), x, splat(constant));
  }
}

/// Adding this leaves the nearest integer n in the low bits, biased as the exponent of 2^n.
constexpr float rounder = 0x1.8p23F + 127;

HWY_INLINE Vector power_from(Vector rounded) {
  return hn::BitCast(
      floats, hn::ShiftLeft<23>(hn::BitCast(hn::RebindToSigned<decltype(floats)>(), rounded)));
}

/// For a result that went through Min or Max. Arm's drop NaN; x86's keep that of their second
/// operand.
HWY_INLINE Vector keeping_nan_of(Vector x, Vector result) {
  return HWY_ARCH_X86 ? result : hn::IfThenElse(hn::IsNaN(x), x, result);
}

/// Within 2e-7 of 2^x, for x from -126 to 127; 0 and infinity a little beyond.
HWY_INLINE Vector two_to_the(Vector x) {
  const auto near_zero = [](Vector rest) PIPIT_INLINE_LAMBDA {
    // NOLINTNEXTLINE(modernize-use-std-numbers): a fitted coefficient, not ln 2
    return polynomial(rest, 1.0F, 0.693147004F, 0.240222424F, 0.0555073358F, 0.00967151672F,
                      0.0013264739F);
  };
  if constexpr (has_masks) {
    // An infinite x makes the first factor NaN, which this instruction passes over.
    const Vector whole = hn::Round(x);
    return hn::MulByFloorPow2(near_zero(x - whole), whole);
  } else {
    const Vector bounded = clamp(x, -127, 128), rounded = bounded + splat(rounder);
    return keeping_nan_of(x, near_zero(bounded - (rounded - splat(rounder))) * power_from(rounded));
  }
}

/// Within 2e-7 of e^x. What would be below 1e-37 is 0, and NaN stays NaN.
HWY_INLINE Vector exp_of(Vector x) {
  // Half of the power, so that the largest results do not overflow on the way.
  const Vector rounded = hn::MulAdd(x, splat(std::numbers::log2e_v<float>), splat(rounder - 1)),
               n = rounded - splat(rounder - 1);
  // ln 2 in two parts, the first so short that its product with n is exact.
  constexpr float coarse = 355.0F / 512, fine = static_cast<float>(std::numbers::ln2 - coarse);
  const Vector rest = hn::NegMulAdd(n, splat(fine), hn::NegMulAdd(n, splat(coarse), x));
  const Vector result = power_from(rounded) * polynomial(rest, 2.0F, 2.0F, 1.0F, 2.0F / 6,
                                                         2.0F / 24, 2.0F / 119.6F, 2.0F / 718);
  return hn::IfThenZeroElse(x < splat(-86),
                            hn::IfThenElse(x > splat(88.72F), splat(infinity), result));
}

/// For terms of a sum: its error grows with |x|, but only as the term fades.
HWY_INLINE Vector fading_exp_of(Vector x) {
  return two_to_the(x * splat(std::numbers::log2e_v<float>));
}

HWY_INLINE Vector sigmoid_times(Vector factor, Vector x) {
  return factor / (splat(1) + two_to_the(x * splat(-std::numbers::log2e_v<float>)));
}

HWY_INLINE Vector tanh_of(Vector x) {
  // Near 0 the subtraction would cancel.
  const Vector near_zero =
      x * polynomial(x * x, 1.0F, -1.0F / 3, 2.0F / 15, -17.0F / 315, 62.0F / 2835);
  return hn::IfThenElse(hn::Abs(x) < splat(0.25F), near_zero,
                        sigmoid_times(splat(2), x + x) - splat(1));
}

/// The polynomial is a minimax fit to the logarithm of the normal distribution's tail. It puts the
/// result within 1.3e-7.
HWY_INLINE Vector gelu_of(Vector x) {
  const Vector size = hn::Min(splat(6), hn::Abs(x));
  const Vector tail = two_to_the(polynomial(size, -1.0F, -1.1511277F, -0.459001839F, -0.0531052165F,
                                            0.00788567588F, -0.00071101269F, 2.65734798e-05F));
  return keeping_nan_of(x, hn::NegMulAdd(size, tail, hn::Max(splat(0), x)));
}

HWY_INLINE Vector gelu_tanh_of(Vector x) {
  constexpr float slope = 2 * std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
  return sigmoid_times(x, x * polynomial(x * x, slope, slope * 0.044715F));
}

/// Highway's holds for finite positive numbers only.
HWY_INLINE Vector log_of(Vector x) {
  const Vector otherwise = hn::IfThenElse(x == splat(0), splat(-infinity), hn::Sqrt(x));
  return hn::IfThenElse(hn::And(x > splat(0), x < splat(infinity)), hn::Log(floats, x), otherwise);
}

HWY_INLINE Vector elu_of(Vector x, float alpha) {
  return hn::IfThenElse(x < splat(0), splat(alpha) * hn::Expm1(floats, clamp(x, -30, 0)), x);
}

HWY_INLINE Vector softplus_of(Vector x) {
  return keeping_nan_of(x, hn::Max(splat(0), x) + hn::Log1p(floats, exp_of(hn::Neg(hn::Abs(x)))));
}

/// tanh(log(1 + e)) is n / (n + 2) for n = e * (e + 2).
HWY_INLINE Vector mish_of(Vector x) {
  const Vector e = exp_of(hn::Min(splat(20), x)), n = e * (e + splat(2));
  return x * (n / (n + splat(2)));
}
