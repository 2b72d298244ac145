// Routines on whole rows or columns. Included by routines.cpp only.

void blend(const float* const* rows, const float* weights, int count, float* to, int columns) {
  for_each_vector(columns, [&](ptrdiff_t column, auto part) PIPIT_INLINE_LAMBDA {
    Vector sum = splat(0);
    for (int i = 0; i < count; ++i)
      sum = hn::MulAdd(splat(weights[i]), part.read(rows[i] + column), sum);
    part.write(sum, to + column);
  });
}

/// Each pass goes over several rows, so that none waits for the sum of the pass before it.
constexpr int rows_at_once = 8;

/// The sum over a row of `term(column, part)`, in every lane.
template <class Term>
HWY_INLINE Vector sum_of(int columns, const Term& term) {
  Vector sum = splat(0);
  for_each_vector(columns, [&](ptrdiff_t column, auto part) PIPIT_INLINE_LAMBDA {
    sum = sum + part.keep(term(column, part), 0);
  });
  return hn::SumOfLanes(floats, sum);
}

void softmax_rows(const Plane& from, const Plane& to, int rows, int columns) {
  for (ptrdiff_t first = 0; first < rows; first += rows_at_once) {
    const ptrdiff_t count = std::min<ptrdiff_t>(rows_at_once, rows - first);
    Vector totals[rows_at_once];
    for (ptrdiff_t row = 0; row < count; ++row) {
      const float* const source = from.at(first + row, 0);
      Vector peak = splat(-infinity);
      for_each_vector(columns, [&](ptrdiff_t column, auto part) PIPIT_INLINE_LAMBDA {
        peak = hn::Max(peak, part.keep(part.read(source + column), -infinity));
      });
      totals[row] = hn::MaxOfLanes(floats, peak);
    }
    for (ptrdiff_t row = 0; row < count; ++row) {
      const float* const source = from.at(first + row, 0);
      float* const target = to.at(first + row, 0);
      const Vector peak = totals[row];
      totals[row] =
          splat(1) / sum_of(columns, [&](ptrdiff_t column, auto part) PIPIT_INLINE_LAMBDA {
            const Vector power = fading_exp_of(part.read(source + column) - peak);
            part.write(power, target + column);
            return power;
          });
    }
    for (ptrdiff_t row = 0; row < count; ++row) {
      float* const target = to.at(first + row, 0);
      const Vector scale = totals[row];
      for_each_vector(columns, [&](ptrdiff_t column, auto part) PIPIT_INLINE_LAMBDA {
        part.write(part.read(target + column) * scale, target + column);
      });
    }
  }
}

void softmax_columns(const Plane& from, const Plane& to, int rows, int columns) {
  const ptrdiff_t source_stride = from.row_stride, target_stride = to.row_stride;
  for (ptrdiff_t column = 0; column < columns; column += lanes) {
    const Part part(columns - column);
    const float* const source = from.at(0, column);
    float* const target = to.at(0, column);
    Vector peak = splat(-infinity), sum = splat(0);
    for (ptrdiff_t row = 0; row < rows; ++row)
      peak = hn::Max(peak, part.read(source + row * source_stride));
    for (ptrdiff_t row = 0; row < rows; ++row) {
      const Vector power = fading_exp_of(part.read(source + row * source_stride) - peak);
      part.write(power, target + row * target_stride);
      sum = sum + power;
    }
    const Vector scale = splat(1) / sum;
    for (ptrdiff_t row = 0; row < rows; ++row)
      part.write(part.read(target + row * target_stride) * scale, target + row * target_stride);
  }
}

void normalize(const Plane& from, const Plane& to, int rows, int columns, bool centres,
               float epsilon) {
  const Vector count = splat(static_cast<float>(columns));
  for (ptrdiff_t first = 0; first < rows; first += rows_at_once) {
    const ptrdiff_t height = std::min<ptrdiff_t>(rows_at_once, rows - first);
    Vector means[rows_at_once], scales[rows_at_once];
    for (ptrdiff_t row = 0; row < height; ++row) {
      const float* const source = from.at(first + row, 0);
      const auto value = [&](ptrdiff_t column, auto part)
                             PIPIT_INLINE_LAMBDA { return part.read(source + column); };
      means[row] = centres ? sum_of(columns, value) / count : splat(0);
    }
    for (ptrdiff_t row = 0; row < height; ++row) {
      const float* const source = from.at(first + row, 0);
      const Vector mean = means[row];
      const Vector squares = sum_of(columns, [&](ptrdiff_t column, auto part) PIPIT_INLINE_LAMBDA {
        const Vector deviation = part.read(source + column) - mean;
        return deviation * deviation;
      });
      scales[row] = splat(1) / hn::Sqrt(squares / count + splat(epsilon));
    }
    for (ptrdiff_t row = 0; row < height; ++row) {
      const float* const source = from.at(first + row, 0);
      float* const target = to.at(first + row, 0);
      const Vector mean = means[row], scale = scales[row];
      for_each_vector(columns, [&](ptrdiff_t column, auto part) PIPIT_INLINE_LAMBDA {
        part.write((part.read(source + column) - mean) * scale, target + column);
      });
    }
  }
}

int find_best(const float* row, int columns, bool is_maximum) {
  const Vector sign = splat(is_maximum ? 1 : -1);
  Vector peak = splat(-infinity);
  bool has_nan = false;
  for_each_vector(columns, [&](ptrdiff_t column, auto part) PIPIT_INLINE_LAMBDA {
    const Vector x = part.read(row + column) * sign;
    has_nan |= !hn::AllFalse(floats, hn::IsNaN(x));
    peak = hn::Max(peak, part.keep(x, -infinity));
  });
  if (HWY_UNLIKELY(has_nan)) {
    // NaN counts as the largest value.
    const auto is_better = [&](float a, float b) {
      return is_maximum ? !std::isnan(b) && !(a <= b) : !std::isnan(a) && !(a >= b);
    };
    return static_cast<int>(std::min_element(row, row + columns, is_better) - row);
  }
  peak = hn::MaxOfLanes(floats, peak);
  for (int column = 0;; column += lanes) {
    const intptr_t lane =
        hn::FindFirstTrue(floats, Part(columns - column).read(row + column) * sign == peak);
    if (lane >= 0) return column + static_cast<int>(lane);
  }
}
