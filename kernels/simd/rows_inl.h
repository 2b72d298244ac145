// Routines on one row. Included by routines.cpp only.

void blend(const float* const* rows, const float* weights, int count, float* to, int columns) {
  for_each_vector(columns, [&](int column, auto part) HWY_ATTR {
    Vector sum = splat(0);
    for (int i = 0; i < count; ++i)
      sum = hn::MulAdd(splat(weights[i]), part.read(rows[i] + column), sum);
    part.write(sum, to + column);
  });
}

void average(const float* from, ptrdiff_t stride, int rows, float* to, int columns) {
  // Short runs keep the sums accurate, and their lines in L1 for the next vector.
  constexpr int run = 64;
  const Vector scale = splat(1 / static_cast<float>(rows));
  for (int first = 0; first < rows; first += std::min(run, rows - first)) {
    for_each_vector(columns, [&](int column, auto part) HWY_ATTR {
      Vector even = splat(0), odd = splat(0);
      const float* row = from + first * stride + column;
      int left = std::min(run, rows - first);
      for (; left > 1; left -= 2, row += 2 * stride) {
        even = even + part.read(row);
        odd = odd + part.read(row + stride);
      }
      if (left > 0) even = even + part.read(row);
      part.write(hn::MulAdd(even + odd, scale, first > 0 ? part.read(to + column) : splat(0)),
                 to + column);
    });
  }
}

/// The sum over a row of `term(column, part)`.
template <class Term>
HWY_INLINE float sum_of(int columns, const Term& term) {
  Vector sum = splat(0);
  for_each_vector(columns, [&](int column, auto part)
                               HWY_ATTR { sum = sum + part.keep(term(column, part), 0); });
  return hn::ReduceSum(floats, sum);
}

void softmax(const float* from, float* to, int columns) {
  Vector peak = splat(-infinity);
  for_each_vector(columns, [&](int column, auto part) HWY_ATTR {
    peak = hn::Max(peak, part.keep(part.read(from + column), -infinity));
  });
  peak = hn::MaxOfLanes(floats, peak);
  const Vector scale = splat(1 / sum_of(columns, [&](int column, auto part) HWY_ATTR {
                               const Vector power = exp_of(part.read(from + column) - peak);
                               part.write(power, to + column);
                               return power;
                             }));
  for_each_vector(columns, [&](int column, auto part) HWY_ATTR {
    part.write(part.read(to + column) * scale, to + column);
  });
}

void normalize(const float* from, float* to, int columns, bool centres, float epsilon) {
  const auto count = static_cast<float>(columns);
  const Vector mean =
      splat(centres ? sum_of(columns, [&](int column, auto part)
                                          HWY_ATTR { return part.read(from + column); }) /
                          count
                    : 0);
  const float squares = sum_of(columns, [&](int column, auto part) HWY_ATTR {
    const Vector deviation = part.read(from + column) - mean;
    return deviation * deviation;
  });
  const Vector scale = splat(1 / std::sqrt(squares / count + epsilon));
  for_each_vector(columns, [&](int column, auto part) HWY_ATTR {
    part.write((part.read(from + column) - mean) * scale, to + column);
  });
}
