// The one register tile behind pointwise, direct and Winograd convolution, and matrix products.
// Included by routines.cpp only.

/// As many as leave a register for a value of the left operand: 16 registers on x86 before AVX-512.
constexpr int tile_vectors = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 2 : 4;
constexpr int panel = tile_vectors * lanes;
static_assert(panel <= widest_panel);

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

  /// Returns where the panel goes on. `ahead` floats on, the panel is fetched for a later tile.
  HWY_INLINE const float* add(const float* const* starts, const float* right, ptrdiff_t depth,
                              ptrdiff_t ahead) {
    const float* left[Rows];
    HWY_UNROLL(16)
    for (int row = 0; row < Rows; ++row) left[row] = starts[row];
    HWY_UNROLL(2)
    for (ptrdiff_t k = 0; k < depth; ++k, right += panel) {
      for (int line = 0; line < Vectors * lanes; line += 16)
        __builtin_prefetch(right + ahead + line);
      for_each([&](Vector& sum, int row, int column) HWY_ATTR {
        sum = hn::MulAdd(splat(left[row][k]), hn::Load(floats, right + column), sum);
      });
    }
    return right;
  }
};

constexpr ptrdiff_t usual_lead = 24 * panel;

/// Whole vectors, through the head, into `to`.
template <int Rows, int Vectors>
HWY_NOINLINE void multiply_tile(const LeftTile& left, const float* right, const Head& shared_head,
                                const Plane& to) {
  Tile<Rows, Vectors> tile;
  const float* const bias = shared_head.bias;
  tile.for_each([&](Vector& sum, int /*row*/, int column)
                    HWY_ATTR { sum = bias != nullptr ? load(bias + column) : splat(0); });
  for (int tap = 0; tap < left.taps; ++tap)
    right = tile.add(left.starts + tap * tile_rows, right, left.depth, usual_lead);
  const Head head = shared_head;
  float* const data = to.data;
  const ptrdiff_t stride = to.row_stride;
  tile.for_each([&](Vector& sum, int row, int column) HWY_ATTR {
    store(head.after_bias(sum, row, column, Whole{}), data + row * stride + column);
  });
}

using TileFunction = void (*)(const LeftTile&, const float*, const Head&, const Plane&);

template <int... Index>
constexpr std::array<TileFunction, sizeof...(Index)> list_tiles(
    std::integer_sequence<int, Index...> /*indices*/) {
  return {multiply_tile<Index / tile_vectors + 1, Index % tile_vectors + 1>...};
}
constexpr auto tile_functions =
    list_tiles(std::make_integer_sequence<int, tile_rows * tile_vectors>());

HWY_INLINE TileFunction tile_function(int rows, int columns) {
  return tile_functions[(rows - 1) * tile_vectors + (columns - 1) / lanes];
}

constexpr Epilogue no_epilogue;

void multiply(const LeftTile& left, const float* panels, const Epilogue& epilogue,
              const Block& block) {
  // Later stages run on several tiles at once, from here.
  constexpr int span = 2 * widest_panel;
  HWY_ALIGN float spare[tile_rows * span];
  const ptrdiff_t panel_size = ptrdiff_t{left.taps} * left.depth * panel;
  for (int first = 0; first < block.columns; first += span) {
    const int width = std::min(span, block.columns - first), whole = width - width % lanes;
    const int direct = whole == width ? width : width - width % panel;
    for (int column = 0; column < direct; column += panel, panels += panel_size) {
      const Block tile{block.row, block.column + first + column, block.rows,
                       std::min(panel, direct - column)};
      const Plane to = epilogue.rest.empty() ? Plane{epilogue.output.at(tile.row, tile.column),
                                                     epilogue.output.row_stride}
                                             : Plane{spare + column, span};
      tile_function(tile.rows, tile.columns)(left, panels, Head(epilogue, tile), to);
    }
    if (direct > 0)
      finish_rest(epilogue, {block.row, block.column + first, block.rows, direct}, {spare, span},
                  {spare, span});
    if (direct == width) continue;
    const Block last{block.row, block.column + first + direct, block.rows, width - direct};
    tile_function(last.rows, last.columns)(left, panels, Head(no_epilogue, {}), {spare, span});
    finish_piece(epilogue, last, {spare, span});
  }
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
      tile_function(rows, block.columns)({starts, 1, depth}, panels, none,
                                         {sums + row * panel, panel});
    }
  }
}
