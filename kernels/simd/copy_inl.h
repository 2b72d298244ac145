// Strided copies of 4-byte elements. Included by routines.cpp only.

HWY_INLINE void copy_rows(const float* from, float* to, const Matrices& m) {
  for (ptrdiff_t row = 0; row < m.rows; ++row, from += m.from_row, to += m.to_row) {
    for_each_vector(
        static_cast<int>(m.columns), [&](ptrdiff_t column, auto part) PIPIT_INLINE_LAMBDA {
          part.write(m.from_column == 0 ? splat(*from) : part.read(from + column), to + column);
        });
  }
}

/// Of up to a vector's rows and columns. Each round of zips moves one bit from column to row.
template <class AnyPart>
HWY_INLINE void transpose_square(const float* from, float* to, const Matrices& m, ptrdiff_t rows,
                                 ptrdiff_t columns, AnyPart read_part, AnyPart write_part) {
  Vector square[lanes];
  unroll<lanes>([&](int i) PIPIT_INLINE_LAMBDA {
    square[i] = i < columns ? read_part.read(from + i * m.from_column) : splat(0);
  });
  unroll<hwy::FloorLog2(lanes)>([&](int /*round*/) PIPIT_INLINE_LAMBDA {
    Vector zipped[lanes];
    unroll<lanes / 2>([&](int i) PIPIT_INLINE_LAMBDA {
      zipped[2 * i] = hn::InterleaveWholeLower(floats, square[i], square[i + lanes / 2]);
      zipped[2 * i + 1] = hn::InterleaveWholeUpper(floats, square[i], square[i + lanes / 2]);
    });
    unroll<lanes>([&](int i) PIPIT_INLINE_LAMBDA { square[i] = zipped[i]; });
  });
  unroll<lanes>([&](int i) PIPIT_INLINE_LAMBDA {
    if (i < rows) write_part.write(square[i], to + i * m.to_row);
  });
}

void transpose(const float* from, float* to, const Matrices m) {
  // A strip of squares at a time, so that lines which a square only starts are still in L1.
  constexpr ptrdiff_t strip = 64;
  for (ptrdiff_t first = 0; first < m.columns; first += strip) {
    for (ptrdiff_t row = 0; row < m.rows; row += lanes) {
      for (ptrdiff_t column = first; column < std::min(first + strip, m.columns); column += lanes) {
        const float* const source = from + column * m.from_column + row;
        float* const target = to + row * m.to_row + column;
        const ptrdiff_t rows = m.rows - row, columns = m.columns - column;
        if (rows >= lanes && columns >= lanes) {
          transpose_square(source, target, m, lanes, lanes, Whole{}, Whole{});
        } else {
          transpose_square(source, target, m, rows, columns, Part(rows), Part(columns));
        }
      }
    }
  }
}

void copy(const float* from, float* to, const Box& box) {
  const auto copy_turned = [](const float* source, float* target,
                              const Matrices& m) PIPIT_INLINE_LAMBDA {
    const bool fills_squares =
        std::min<ptrdiff_t>(m.rows, lanes) * std::min<ptrdiff_t>(m.columns, lanes) >= 3 * lanes;
    (fills_squares ? transpose : copy_plainly<float>)(source, target, m);
  };
  copy_box(floats, from, to, box, copy_rows, copy_turned);
}
