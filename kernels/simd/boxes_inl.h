// Strided copies of any element, a matrix at a time. Included once for each instruction set.

struct Matrices {
  ptrdiff_t rows, columns;
  ptrdiff_t from_row, from_column, to_row, to_column;
};

/// The source's columns become the members of dense tuples. There is at least a vector of rows.
template <int Columns, class Tag, class T>
HWY_INLINE void interleave(const T* from, T* to, const Matrices& m) {
  constexpr Tag tag;
  constexpr ptrdiff_t size = hn::MaxLanes(tag);
  for (ptrdiff_t next = 0; next < m.rows; next += size) {
    // The last vector may repeat some rows.
    const ptrdiff_t row = std::min(next, m.rows - size);
    const auto column = [&](int i) PIPIT_INLINE_LAMBDA {
      return hn::LoadU(tag, from + i * m.from_column + row);
    };
    T* const target = to + row * Columns;
    if constexpr (Columns == 2) hn::StoreInterleaved2(column(0), column(1), tag, target);
    if constexpr (Columns == 3) hn::StoreInterleaved3(column(0), column(1), column(2), tag, target);
    if constexpr (Columns == 4)
      hn::StoreInterleaved4(column(0), column(1), column(2), column(3), tag, target);
  }
}

/// With the longer axis in the inner loop, in runs that keep the other's lines in L1.
template <class T>
void copy_plainly(const T* from, T* to, Matrices m) {
  if (m.rows > m.columns) m = {m.columns, m.rows, m.from_column, m.from_row, m.to_column, m.to_row};
  constexpr ptrdiff_t run = 256;
  for (ptrdiff_t first = 0; first < m.columns; first += run) {
    for (ptrdiff_t row = 0; row < m.rows; ++row) {
      const ptrdiff_t end = std::min(first + run, m.columns);
      HWY_UNROLL(4)
      for (ptrdiff_t column = first; column < end; ++column) {
        hwy::CopyBytes<sizeof(T)>(from + row * m.from_row + column * m.from_column,
                                  to + row * m.to_row + column * m.to_column);
      }
    }
  }
}

/// `copy_rows` gets matrices whose rows are adjacent or uniform, and `copy_turned` transposed ones.
template <class Tag, class T, class CopyRows, class CopyTurned>
HWY_INLINE void copy_box(Tag tag, const T* from, T* to, const Box box, CopyRows copy_rows,
                         CopyTurned copy_turned) {
  const Matrices m{box.shape[1],        box.shape[2],      box.from_strides[1],
                   box.from_strides[2], box.to_strides[1], box.to_strides[2]};
  const auto each = [&](auto copy_matrix) PIPIT_INLINE_LAMBDA {
    for (ptrdiff_t i = 0; i < box.shape[0]; ++i)
      copy_matrix(from + i * box.from_strides[0], to + i * box.to_strides[0], m);
  };
  const bool turns = m.to_column == 1 && m.from_row == 1;
  const ptrdiff_t tuple =
      turns && m.to_row == m.columns && std::cmp_greater_equal(m.rows, hn::MaxLanes(tag))
          ? m.columns
          : 0;
  if (m.to_column == 1 && (m.from_column == 1 || m.from_column == 0)) {
    each(copy_rows);
  } else if (tuple == 2) {
    each(interleave<2, Tag, T>);
  } else if (tuple == 3) {
    each(interleave<3, Tag, T>);
  } else if (tuple == 4) {
    each(interleave<4, Tag, T>);
  } else if (turns) {
    each(copy_turned);
  } else {
    each(copy_plainly<T>);
  }
}
