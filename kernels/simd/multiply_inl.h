// The one register tile behind pointwise, direct and Winograd convolution, and matrix products.
// Included by routines.cpp only.

/// As many as leave a register for a value of the left operand: 16 registers on x86 before AVX-512.
constexpr int tile_vectors = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 2 : 4;
constexpr int panel = tile_vectors * lanes;
static_assert(panel <= widest_panel);

/// How far ahead of the multiplications the right operand is fetched.
constexpr ptrdiff_t lead = 32 * panel;

template <int Rows, int Vectors>
struct Tile {
  Vector sums[Rows][Vectors];

  template <class Visit>
  HWY_INLINE void for_each(const Visit& visit) {
    HWY_UNROLL(16)
    for (int row = 0; row < Rows; ++row) {
      HWY_UNROLL(16)
      for (int vector = 0; vector < Vectors; ++vector)
        visit(sums[row][vector], row, vector * lanes);
    }
  }

  /// Applies what the head has after its bias, from column `first` on, and stores.
  HWY_INLINE void finish(const Head& head, int first, float* to, ptrdiff_t stride) {
    if (head.residual != nullptr) {
      const float* const residual = head.residual + first;
      const ptrdiff_t residual_stride = head.residual_stride;
      for_each([&](Vector& sum, int row, int column)
                   HWY_ATTR { sum = sum + load(residual + row * residual_stride + column); });
    }
    // One bound at a time, since there is one register to spare.
    if (const float low = head.low; low > -infinity)
      for_each([&](Vector& sum, int, int) HWY_ATTR { sum = hn::Max(splat(low), sum); });
    if (const float high = head.high; high < infinity)
      for_each([&](Vector& sum, int, int) HWY_ATTR { sum = hn::Min(splat(high), sum); });
    for_each([&](Vector& sum, int row, int column)
                 HWY_ATTR { store(sum, to + row * stride + column); });
  }

  /// Returns where the panel goes on.
  HWY_INLINE const float* add(const float* const* starts, const float* right, ptrdiff_t depth) {
    const float* left[Rows];
    HWY_UNROLL(16)
    for (int row = 0; row < Rows; ++row) left[row] = starts[row];
    HWY_UNROLL(2)
    for (ptrdiff_t k = 0; k < depth; ++k, right += panel) {
      for (int line = 0; line < Vectors * lanes; line += 16)
        __builtin_prefetch(right + lead + line);
      for_each([&](Vector& sum, int row, int column) HWY_ATTR {
        sum = hn::MulAdd(splat(left[row][k]), hn::Load(floats, right + column), sum);
      });
    }
    return right;
  }
};

/// Whole vectors of `panels` panels in a row, through the head, into `to`.
template <int Rows, int Vectors>
HWY_NOINLINE void multiply_tiles(const LeftTile& left, const float* right, int panels,
                                 const Head& head, const Plane& to) {
  float* data = to.data;
  const ptrdiff_t stride = to.row_stride;
  for (int first = 0; first < panels * panel; first += panel, data += panel) {
    Tile<Rows, Vectors> tile;
    if (head.bias != nullptr) {
      tile.for_each([&](Vector& sum, int /*row*/, int column)
                        HWY_ATTR { sum = load(head.bias + first + column); });
    } else {
      tile.for_each([&](Vector& sum, int /*row*/, int /*column*/) HWY_ATTR { sum = splat(0); });
    }
    for (int tap = 0; tap < left.taps; ++tap)
      right = tile.add(left.starts + tap * tile_rows, right, left.depth);
    tile.finish(head, first, data, stride);
  }
}

using TileFunction = void (*)(const LeftTile&, const float*, int, const Head&, const Plane&);

template <int... Index>
constexpr std::array<TileFunction, sizeof...(Index)> list_tiles(
    std::integer_sequence<int, Index...> /*indices*/) {
  return {multiply_tiles<Index / tile_vectors + 1, Index % tile_vectors + 1>...};
}
constexpr auto tile_functions =
    list_tiles(std::make_integer_sequence<int, tile_rows * tile_vectors>());

HWY_INLINE TileFunction tile_function(int rows, int columns) {
  return tile_functions[(rows - 1) * tile_vectors + (columns - 1) / lanes];
}

constexpr Epilogue no_epilogue;

/// `block.columns` is a whole number of vectors.
HWY_INLINE void multiply_vectors(const LeftTile& left, const float* panels,
                                 const Epilogue& epilogue, Block block, Plane to) {
  const int whole = block.columns / panel, rest = block.columns % panel;
  if (whole > 0) tile_function(block.rows, panel)(left, panels, whole, Head(epilogue, block), to);
  if (rest == 0) return;
  block.column += whole * panel;
  to.data += whole * panel;
  tile_function(block.rows, rest)(left, panels + ptrdiff_t{left.taps} * left.depth * whole * panel,
                                  1, Head(epilogue, block), to);
}

void multiply(const LeftTile& left, const float* panels, const Epilogue& epilogue,
              const Block& block) {
  // Later stages run on several tiles at once, from here.
  constexpr int span = 2 * widest_panel;
  HWY_ALIGN float spare[tile_rows * span];
  const ptrdiff_t depth = ptrdiff_t{left.taps} * left.depth;
  const int direct = block.columns % lanes == 0 ? block.columns : block.columns / panel * panel;
  if (epilogue.rest.empty()) {
    multiply_vectors(left, panels, epilogue, {block.row, block.column, block.rows, direct},
                     {epilogue.output.at(block.row, block.column), epilogue.output.row_stride});
  }
  for (int first = 0; first < direct && !epilogue.rest.empty(); first += span) {
    const Block part{block.row, block.column + first, block.rows, std::min(span, direct - first)};
    multiply_vectors(left, panels + first * depth, epilogue, part, {spare, part.columns});
    finish_rest(epilogue, part, {spare, part.columns}, {spare, part.columns});
  }
  if (direct == block.columns) return;
  const Block last{block.row, block.column + direct, block.rows, block.columns - direct};
  tile_function(last.rows, last.columns)(left, panels + direct * depth, 1, Head(no_epilogue, {}),
                                         {spare, span});
  finish_piece(epilogue, last, {spare, span});
}

void multiply_positions(const float* left, ptrdiff_t left_stride, const float* panels, int depth,
                        int positions, const Block& block, float* sums, ptrdiff_t sums_stride) {
  const Head none(no_epilogue, {});
  // Tiles of nearly equal height: a last one of a row or two would wait on its own sums.
  const int tiles = (block.rows + tile_rows - 1) / tile_rows,
            height = (block.rows + tiles - 1) / tiles;
  for (int position = 0; position < positions;
       ++position, left += left_stride, sums += sums_stride, panels += depth * panel) {
    for (int row = 0; row < block.rows; row += height) {
      const int rows = std::min(height, block.rows - row);
      const float* starts[tile_rows];
      for (int i = 0; i < tile_rows; ++i) starts[i] = left + (row + std::min(i, rows - 1)) * depth;
      tile_function(rows, block.columns)({starts, 1, depth}, panels, 1, none,
                                         {sums + row * panel, panel});
    }
  }
}
