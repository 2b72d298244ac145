// Strided copies, a matrix at a time. Included by routines.cpp only.

struct Matrices {
  ptrdiff_t rows, columns;
  ptrdiff_t from_row, from_column, to_row, to_column;
};

HWY_INLINE void copy_rows(const float* from, float* to, const Matrices& m) {
  for (ptrdiff_t row = 0; row < m.rows; ++row, from += m.from_row, to += m.to_row) {
    for_each_vector(
        static_cast<int>(m.columns), [&](ptrdiff_t column, auto part) PIPIT_INLINE_LAMBDA {
          part.write(m.from_column == 0 ? splat(*from) : part.read(from + column), to + column);
        });
  }
}

/// The source's columns become the members of dense tuples. There is at least a vector of rows.
template <int Columns>
HWY_INLINE void interleave(const float* from, float* to, const Matrices& m) {
  for (ptrdiff_t next = 0; next < m.rows; next += lanes) {
    // The last vector may repeat some rows.
    const ptrdiff_t row = std::min(next, m.rows - lanes);
    const auto column = [&](int i)
                            PIPIT_INLINE_LAMBDA { return load(from + i * m.from_column + row); };
    float* const target = to + row * Columns;
    if constexpr (Columns == 2) hn::StoreInterleaved2(column(0), column(1), floats, target);
    if constexpr (Columns == 3)
      hn::StoreInterleaved3(column(0), column(1), column(2), floats, target);
    if constexpr (Columns == 4)
      hn::StoreInterleaved4(column(0), column(1), column(2), column(3), floats, target);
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

/// With the longer axis in the inner loop, in runs that keep the other's lines in L1.
void copy_plainly(const float* from, float* to, Matrices m) {
  if (m.rows > m.columns) m = {m.columns, m.rows, m.from_column, m.from_row, m.to_column, m.to_row};
  constexpr ptrdiff_t run = 256;
  for (ptrdiff_t first = 0; first < m.columns; first += run) {
    for (ptrdiff_t row = 0; row < m.rows; ++row) {
      HWY_UNROLL(4)
      for (ptrdiff_t column = first; column < std::min(first + run, m.columns); ++column) {
        hwy::CopyBytes<sizeof(float)>(from + row * m.from_row + column * m.from_column,
                                      to + row * m.to_row + column * m.to_column);
      }
    }
  }
}

void copy(const float* from, float* to, const Box& whole) {
  const Box box = whole;
  const Matrices m{box.shape[1],        box.shape[2],      box.from_strides[1],
                   box.from_strides[2], box.to_strides[1], box.to_strides[2]};
  const auto each = [&](auto copy_matrix) PIPIT_INLINE_LAMBDA {
    for (ptrdiff_t i = 0; i < box.shape[0]; ++i)
      copy_matrix(from + i * box.from_strides[0], to + i * box.to_strides[0], m);
  };
  const bool turns = m.to_column == 1 && m.from_row == 1;
  const ptrdiff_t tuple = turns && m.to_row == m.columns && m.rows >= lanes ? m.columns : 0;
  if (m.to_column == 1 && (m.from_column == 1 || m.from_column == 0)) {
    each(copy_rows);
  } else if (tuple == 2) {
    each(interleave<2>);
  } else if (tuple == 3) {
    each(interleave<3>);
  } else if (tuple == 4) {
    each(interleave<4>);
  } else if (turns && std::min<ptrdiff_t>(m.rows, lanes) * std::min<ptrdiff_t>(m.columns, lanes) >=
                          3 * lanes) {
    each(transpose);
  } else {
    each(copy_plainly);
  }
}
