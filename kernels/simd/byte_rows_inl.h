// Conversions, tables, pools and copies of bytes. Included by byte_routines.cpp only.

/// Calls `visit(source, target, count)` for each row, or once if nothing lies between the rows.
template <class From, class To, class Visit>
HWY_INLINE void for_each_run(const PlaneOf<From>& from, const PlaneOf<To>& to, int rows,
                             int columns, const Visit& visit) {
  const ptrdiff_t source_stride = from.row_stride, target_stride = to.row_stride;
  const bool joins = source_stride == columns && target_stride == columns;
  const From* const source = from.data;
  To* const target = to.data;
  for (ptrdiff_t row = 0; row < (joins ? 1 : rows); ++row)
    visit(source + row * source_stride, target + row * target_stride,
          joins ? rows * columns : columns);
}

void widen(const BytePlane& from, const Grid grid, const Plane& to, int rows, int columns) {
  for_each_run(from, to, rows, columns,
               [&](const uint8_t* source, float* target, int count) PIPIT_INLINE_LAMBDA {
                 for_each_vector(count, [&](ptrdiff_t at, auto part) PIPIT_INLINE_LAMBDA {
                   const Integers steps =
                       read_integers(source + at, part) - hn::Set(integers, grid.zero_point);
                   part.write(hn::ConvertTo(floats, steps) * splat(grid.scale), target + at);
                 });
               });
}

/// Stores `steps_at(column, Whole or Part)` along a run, held to 0 to 255.
template <class StepsAt>
HWY_INLINE void narrow_run(uint8_t* to, ptrdiff_t count, const StepsAt& steps_at) {
  ptrdiff_t at = 0;
  for (; at <= count - vector_bytes; at += vector_bytes) {
    const auto quarter = [&](int index)
                             PIPIT_INLINE_LAMBDA { return steps_at(at + index * lanes, Whole{}); };
    hn::StoreU(packed(quarter(0), quarter(1), quarter(2), quarter(3)), bytes, to + at);
  }
  for (; at < count; at += lanes) {
    const Part part(count - at);
    const auto narrow = hn::DemoteTo(lane_bytes, steps_at(at, part));
    part.is_whole() ? hn::StoreU(narrow, lane_bytes, to + at)
                    : hn::StoreN(narrow, lane_bytes, to + at, part.count());
  }
}

void narrow(const Plane& from, const BytePlane& to, const Grid grid, int rows, int columns) {
  for_each_run(from, to, rows, columns,
               [&](const float* source, uint8_t* target, int count) PIPIT_INLINE_LAMBDA {
                 narrow_run(target, count, [&](ptrdiff_t at, auto part) PIPIT_INLINE_LAMBDA {
                   return nearest(quotient_of(part.read(source + at), grid.scale)) +
                          hn::Set(integers, grid.zero_point);
                 });
               });
}

void look_up(const BytePlane& from, const uint8_t* table, const BytePlane& to, int rows,
             int columns) {
  for_each_run(from, to, rows, columns,
               [&](const uint8_t* source, uint8_t* target, int count) PIPIT_INLINE_LAMBDA {
                 if constexpr (vector_bytes == 64) {
                   const auto quarter = [&](int index) PIPIT_INLINE_LAMBDA {
                     return hn::LoadU(bytes, table + index * vector_bytes);
                   };
                   const Bytes a = quarter(0), b = quarter(1), c = quarter(2), d = quarter(3);
                   for (ptrdiff_t at = 0; at < count; at += vector_bytes) {
                     const Bytes x = read_vector(source + at, count - at);
                     const auto places = hn::IndicesFromVec(bytes, hn::And(x, hn::Set(bytes, 127)));
                     write_vector(hn::IfThenElse(x > hn::Set(bytes, 127),
                                                 hn::TwoTablesLookupLanes(bytes, c, d, places),
                                                 hn::TwoTablesLookupLanes(bytes, a, b, places)),
                                  target + at, count - at);
                   }
                 } else {
                   HWY_UNROLL(8)
                   for (ptrdiff_t at = 0; at < count; ++at) target[at] = table[source[at]];
                 }
               });
}

void combine(const Combination& given, int rows, int columns) {
  const BytePlane a = given.a, b = given.b, to = given.to;
  const Grid a_grid = given.a_grid, b_grid = given.b_grid, to_grid = given.to_grid;
  const bool is_product = given.is_product;
  const float low = given.low;
  const bool joins = a.row_stride == columns && b.row_stride == columns && to.row_stride == columns;
  const ptrdiff_t count = joins ? ptrdiff_t{rows} * columns : columns;
  const float a_factor = a_grid.scale / to_grid.scale,
              b_factor = b_grid.scale / (is_product ? 1 : to_grid.scale);
  const Vector zero_point = splat(static_cast<float>(to_grid.zero_point));
  const auto real_of = [](const uint8_t* from, auto part, float factor,
                          Grid grid) PIPIT_INLINE_LAMBDA {
    return hn::MulAdd(read_bytes(from, part), splat(factor),
                      splat(-factor * static_cast<float>(grid.zero_point)));
  };
  for (ptrdiff_t row = 0; row < (joins ? 1 : rows); ++row) {
    const uint8_t *const first = a.data + row * a.row_stride, *const second =
                                                                  b.data + row * b.row_stride;
    narrow_run(
        to.data + row * to.row_stride, count, [&](ptrdiff_t at, auto part) PIPIT_INLINE_LAMBDA {
          const Vector x = real_of(first + at, part, a_factor, a_grid),
                       y = real_of(second + at, part, b_factor, b_grid);
          return nearest(
              clamp(is_product ? hn::MulAdd(x, y, zero_point) : x + y + zero_point, low, 255));
        });
  }
}

void sum_rows(const LeftOf<uint8_t>& left, int rows, int32_t factor, int32_t* to) {
  constexpr hn::Repartition<uint64_t, decltype(bytes)> longs;
  for (ptrdiff_t row = 0; row < rows; ++row) {
    auto sums = hn::Zero(longs);
    for (ptrdiff_t at = 0; at < left.depth; at += vector_bytes)
      sums =
          sums + hn::SumsOf8(read_vector(left.data + row * left.row_stride + at, left.depth - at));
    to[row] = factor * static_cast<int32_t>(hn::ReduceSum(longs, sums));
  }
}

void maximum(const FoldOf<uint8_t>& given) {
  const FoldOf<uint8_t> fold = given;
  for (ptrdiff_t row = 0; row < fold.rows; ++row) {
    const uint8_t* const from = fold.from.data + row * fold.from.row_stride;
    for (ptrdiff_t at = 0; at < fold.columns; at += vector_bytes) {
      Bytes peak = hn::Zero(bytes);
      for (ptrdiff_t tap = 0; tap < fold.taps; ++tap)
        peak = hn::Max(peak, read_vector(from + tap * fold.tap_stride + at, fold.columns - at));
      write_vector(peak, fold.to.data + row * fold.to.row_stride + at, fold.columns - at);
    }
  }
}

/// Of one row. Runs of taps keep the integers exact, and their bytes in L1.
void sum(const FoldOf<uint8_t, float>& given, const Grid grid) {
  const FoldOf<uint8_t, float> fold = given;
  constexpr int run = 64;
  std::fill_n(fold.to.data, fold.columns, 0.0F);
  for (ptrdiff_t first = 0; first < fold.taps; first += run) {
    const int count = std::min<int>(run, fold.taps - first);
    for_each_vector(fold.columns, [&](ptrdiff_t column, auto part) PIPIT_INLINE_LAMBDA {
      const uint8_t* const from = fold.from.data + first * fold.tap_stride + column;
      Integers steps = hn::Set(integers, -count * grid.zero_point);
      HWY_UNROLL(4)
      for (ptrdiff_t tap = 0; tap < count; ++tap)
        steps = steps + read_integers(from + tap * fold.tap_stride, part);
      float* const to = fold.to.data + column;
      part.write(
          hn::MulAdd(hn::ConvertTo(floats, steps), splat(grid.scale * fold.scale), part.read(to)),
          to);
    });
  }
}

void copy(const uint8_t* from, uint8_t* to, const Box& box) {
  const auto copy_rows = [](const uint8_t* source, uint8_t* target,
                            const Matrices& m) PIPIT_INLINE_LAMBDA {
    for (ptrdiff_t row = 0; row < m.rows; ++row, source += m.from_row, target += m.to_row) {
      for (ptrdiff_t at = 0; at < m.columns; at += vector_bytes)
        write_vector(
            m.from_column == 0 ? hn::Set(bytes, *source) : read_vector(source + at, m.columns - at),
            target + at, m.columns - at);
    }
  };
  // Rows of bytes are often shorter than a wide vector.
  copy_box(hn::FixedTag<uint8_t, 16>(), from, to, box, copy_rows, copy_plainly<uint8_t>);
}
