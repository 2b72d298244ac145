// The loop that takes register tiles of any arithmetic through a panel. Included once for each
// instruction set.

constexpr int panel = geometry.panel, tile_vectors = panel / lanes;
constexpr bool has_pairs = geometry.has_pairs;

/// Three quarters of the registers hold sums. Past 12 rows, their pointers would not fit.
constexpr int most_rows(int vectors) { return std::min(registers * 3 / 4 / vectors, 12); }

/// Tiles one below the other, in one panel.
template <class T, class AnyHead>
struct StackOf {
  using Element = T;
  LeftOf<T> left;
  /// In words of four bytes, whatever they hold.
  const float* right;
  AnyHead head;
  /// In the last vector.
  int last_columns;
  /// It moves on by `ahead_step` bytes at each fetch.
  const char* ahead;
  ptrdiff_t ahead_step;
};

/// For each k of a whole panel: enough for two tiles to fetch the next one between them.
constexpr int fetches = (panel + 31) / 32;

template <class AnyStack, template <int, int> class AnyTile, int Rows, int Vectors>
HWY_NOINLINE void multiply_tiles(AnyStack& stack, ptrdiff_t first_row, int tiles) {
  using Element = typename AnyStack::Element;
  const auto& operand = stack.left;
  const Part last(stack.last_columns);
  for (; tiles > 0; --tiles, first_row += Rows) {
    AnyTile<Rows, Vectors> tile(stack.head, last);
    constexpr int step = decltype(tile)::step;
    const float* right = stack.right;
    const char* ahead = stack.ahead;
    int tap = 0;
    do {
      const Element* left[Rows];
      ptrdiff_t k = operand.shift;
      if (operand.starts != nullptr) {
        const Element* const* const starts = operand.starts + tap * operand.tap_stride + first_row;
        unroll<Rows>([&](int row) PIPIT_INLINE_LAMBDA { left[row] = starts[row]; });
      } else {
        unroll<Rows>([&](int row) PIPIT_INLINE_LAMBDA {
          left[row] = row == 0 ? operand.data + first_row * operand.row_stride
                               : left[row - 1] + operand.row_stride;
        });
      }
      const ptrdiff_t end = k + operand.depth, ahead_step = stack.ahead_step;
      do {
        if constexpr (Vectors == tile_vectors) {
          unroll<fetches>([&](int) PIPIT_INLINE_LAMBDA {
            __builtin_prefetch(ahead, 0, 2);
            ahead += ahead_step;
          });
        }
        tile.add(left, step == 1 ? k : std::min(k, end - step), right);
        right += Vectors * lanes;
        k += step;
      } while (k < end);
    } while (++tap < operand.taps);
    stack.ahead = ahead;
    tile.finish(stack.head, first_row);
  }
}

/// By rows, from 1.
template <class AnyStack>
using TileFunctions = std::span<void (*const)(AnyStack&, ptrdiff_t, int)>;

template <class AnyStack, template <int, int> class AnyTile, int Vectors,
          int Rows = most_rows(Vectors)>
constexpr auto tile_functions = []<int... Index>(std::integer_sequence<int, Index...>) {
  return std::array{multiply_tiles<AnyStack, AnyTile, Index + 1, Vectors>...};
}(std::make_integer_sequence<int, Rows>());

/// A tile whose arithmetic takes registers of its own has at most `MostRows`.
template <class AnyStack, template <int, int> class AnyTile, int MostRows = 12, int Vectors = 1>
TileFunctions<AnyStack> tile_functions_of(int vectors) {
  if constexpr (Vectors < tile_vectors) {
    if (vectors > Vectors)
      return tile_functions_of<AnyStack, AnyTile, MostRows, Vectors + 1>(vectors);
  }
  return tile_functions<AnyStack, AnyTile, Vectors, std::min(most_rows(Vectors), MostRows)>;
}

constexpr int last_columns_of(int columns) { return (columns - 1) % lanes + 1; }

/// Rows as tiles of nearly equal height: a last one of a row or two would wait on its own sums.
template <class AnyStack>
class Tiling {
 public:
  Tiling(int rows, TileFunctions<AnyStack> functions)
      : functions_(functions),
        tiles_((rows - 1) / static_cast<int>(functions_.size()) + 1),
        height_(rows / tiles_),
        taller_(rows % tiles_) {}

  /// The step with which the tiles cover `size` floats while they go through `depth`.
  ptrdiff_t step_over(ptrdiff_t size, ptrdiff_t depth) const {
    return std::min<ptrdiff_t>(size * ptrdiff_t{sizeof(float)} / (depth * tiles_ * fetches), 64);
  }

  void run(const decltype(AnyStack::left)& left, const float* right,
           const decltype(AnyStack::head)& head, int columns, Ahead ahead) const {
    constexpr int per_word = 4 / sizeof(typename AnyStack::Element);
    const ptrdiff_t words = ptrdiff_t{left.taps} * ((left.depth + per_word - 1) / per_word);
    AnyStack stack{left,
                   right,
                   head,
                   last_columns_of(columns),
                   reinterpret_cast<const char*>(ahead.size > 0 ? ahead.data : right),
                   ahead.size > 0 ? step_over(ahead.size, words) : 0};
    run(stack);
  }

  void run(AnyStack& stack) const {
    if (taller_ > 0) functions_[height_](stack, 0, taller_);
    functions_[height_ - 1](stack, ptrdiff_t{taller_} * (height_ + 1), tiles_ - taller_);
  }

 private:
  TileFunctions<AnyStack> functions_;
  int tiles_, height_, taller_;
};
