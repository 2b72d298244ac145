// The one register tile behind pointwise, direct and Winograd convolution, and matrix products.
// Included by routines.cpp only.

constexpr int panel = geometry.panel, tile_vectors = panel / lanes;
constexpr bool has_pairs = geometry.has_pairs;

/// Three quarters of the registers hold sums. Past 12 rows, their pointers would not fit.
constexpr int most_rows(int vectors) { return std::min(registers * 3 / 4 / vectors, 12); }

/// Tiles one below the other, in one panel.
struct Stack {
  Left left;
  const float* right;
  Head head;
  /// In the last vector.
  int last_columns;
  /// It moves on by `ahead_step` bytes at each fetch.
  const char* ahead;
  ptrdiff_t ahead_step;
};

/// For each k of a whole panel: enough for two tiles to fetch the next one between them.
constexpr int fetches = (panel + 31) / 32;

template <int Rows, int Vectors>
class Tile {
 public:
  static constexpr int step = 1;
  HWY_INLINE Tile(const Head& head, Part last) : last_(last) {
    unroll<Vectors>([&](int vector) PIPIT_INLINE_LAMBDA {
      const Vector bias = vector < Vectors - 1 ? head.bias_at(vector * lanes, Whole{})
                                               : head.bias_at(vector * lanes, last);
      unroll<Rows>([&](int row) PIPIT_INLINE_LAMBDA { sums_[row][vector] = bias; });
    });
  }

  HWY_INLINE void add(const float* const (&left)[Rows], ptrdiff_t k, const float* right) {
    for_each([&](Vector& sum, int row, int column, auto /*part*/) PIPIT_INLINE_LAMBDA {
      sum = hn::MulAdd(splat(left[row][k]), hn::Load(floats, right + column), sum);
    });
  }

  HWY_INLINE void add(int row, int vector, Vector x) {
    sums_[row][vector] = sums_[row][vector] + x;
  }

  HWY_INLINE void finish(const Head& head, ptrdiff_t first_row) {
    if (head.residual != nullptr) {
      const ptrdiff_t stride = head.residual_stride;
      const float* residual = head.residual + first_row * stride;
      for_each([&](Vector& sum, int row, int column, auto part) PIPIT_INLINE_LAMBDA {
        if (column == 0 && row > 0) residual += stride;
        sum = sum + part.read(residual + column);
      });
    }
    // One bound at a time, since there may be one register to spare.
    if (const float low = head.low; low > -infinity)
      for_each([&](Vector& sum, auto...) PIPIT_INLINE_LAMBDA { sum = hn::Max(splat(low), sum); });
    if (const float high = head.high; high < infinity)
      for_each([&](Vector& sum, auto...) PIPIT_INLINE_LAMBDA { sum = hn::Min(splat(high), sum); });
    const ptrdiff_t stride = head.output_stride;
    float* output = head.output + first_row * stride;
    for_each([&](Vector& sum, int row, int column, auto part) PIPIT_INLINE_LAMBDA {
      if (column == 0 && row > 0) output += stride;
      part.write(sum, output + column);
    });
  }

 private:
  template <class Visit>
  HWY_INLINE void for_each(const Visit& visit) {
    unroll<Rows>([&](int row) PIPIT_INLINE_LAMBDA {
      unroll<Vectors - 1>([&](int vector) PIPIT_INLINE_LAMBDA {
        visit(sums_[row][vector], row, vector * lanes, Whole{});
      });
      visit(sums_[row][Vectors - 1], row, (Vectors - 1) * lanes, last_);
    });
  }

  Vector sums_[Rows][Vectors];
  Part last_;
};

/// For a paired panel. Each column has two sums side by side, of its even and its odd terms.
template <int Rows, int Vectors>
class PairedTile {
 public:
  static constexpr int step = 2;

  HWY_INLINE PairedTile(const Head& /*head*/, Part last) : last_(last) {
    unroll<Rows * Vectors>([&](int i)
                               PIPIT_INLINE_LAMBDA { sums_[i / Vectors][i % Vectors] = splat(0); });
  }

  HWY_INLINE void add(const float* const (&left)[Rows], ptrdiff_t k, const float* right) {
    unroll<Rows>([&](int row) PIPIT_INLINE_LAMBDA {
      double pair = 0;
      hwy::CopyBytes<sizeof pair>(left[row] + k, &pair);
      const Vector pairs = hn::BitCast(floats, hn::Set(hn::ScalableTag<double>(), pair));
      unroll<Vectors>([&](int vector) PIPIT_INLINE_LAMBDA {
        sums_[row][vector] =
            hn::MulAdd(pairs, hn::Load(floats, right + vector * lanes), sums_[row][vector]);
      });
    });
  }

  HWY_INLINE void finish(const Head& head, ptrdiff_t first_row) {
    constexpr int halved = (Vectors + 1) / 2;
    Tile<Rows, halved> tile(head, last_);
    unroll<Rows * halved>([&](int i) PIPIT_INLINE_LAMBDA {
      const int row = i / halved, vector = i % halved;
      const Vector low = sums_[row][2 * vector],
                   high = sums_[row][std::min(2 * vector + 1, Vectors - 1)];
      tile.add(row, vector, hn::ConcatEven(floats, high, low) + hn::ConcatOdd(floats, high, low));
    });
    tile.finish(head, first_row);
  }

 private:
  Vector sums_[Rows][Vectors];
  Part last_;
};

template <template <int, int> class AnyTile, int Rows, int Vectors>
HWY_NOINLINE void multiply_tiles(Stack& stack, ptrdiff_t first_row, int tiles) {
  const Left& operand = stack.left;
  const Part last(stack.last_columns);
  for (; tiles > 0; --tiles, first_row += Rows) {
    AnyTile<Rows, Vectors> tile(stack.head, last);
    constexpr int step = decltype(tile)::step;
    const float* right = stack.right;
    const char* ahead = stack.ahead;
    int tap = 0;
    do {
      const float* left[Rows];
      ptrdiff_t k = operand.shift;
      if (operand.starts != nullptr) {
        const float* const* const starts = operand.starts + tap * operand.tap_stride + first_row;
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

using TileFunction = void (*)(Stack&, ptrdiff_t, int);

/// By rows, from 1.
template <template <int, int> class AnyTile, int Vectors>
constexpr auto tile_functions = []<int... Index>(std::integer_sequence<int, Index...>) {
  return std::array<TileFunction, sizeof...(Index)>{multiply_tiles<AnyTile, Index + 1, Vectors>...};
}(std::make_integer_sequence<int, most_rows(Vectors)>());

template <int Vectors = 1>
std::span<const TileFunction> tile_functions_for(const PanelShape& shape) {
  if constexpr (has_pairs && Vectors % 2 == 1) {
    if (shape.is_paired && shape.vectors == Vectors) return tile_functions<PairedTile, Vectors>;
  }
  if constexpr (Vectors <= tile_vectors) {
    return shape.vectors == Vectors ? tile_functions<Tile, Vectors>
                                    : tile_functions_for<Vectors + 1>(shape);
  }
  return {};
}

/// Rows as tiles of nearly equal height: a last one of a row or two would wait on its own sums.
class Tiling {
 public:
  Tiling(int rows, const PanelShape& shape)
      : functions_(tile_functions_for(shape)),
        tiles_((rows - 1) / static_cast<int>(functions_.size()) + 1),
        height_(rows / tiles_),
        taller_(rows % tiles_) {}

  /// The step with which the tiles cover `size` floats while they go through `depth`.
  ptrdiff_t step_over(ptrdiff_t size, ptrdiff_t depth) const {
    return std::min<ptrdiff_t>(size * ptrdiff_t{sizeof(float)} / (depth * tiles_ * fetches), 64);
  }

  void run(Stack& stack) const {
    if (taller_ > 0) functions_[height_](stack, 0, taller_);
    functions_[height_ - 1](stack, ptrdiff_t{taller_} * (height_ + 1), tiles_ - taller_);
  }

 private:
  std::span<const TileFunction> functions_;
  int tiles_, height_, taller_;
};

constexpr int last_columns_of(int columns) { return (columns - 1) % lanes + 1; }

void multiply(const Left& left, const float* right, const Epilogue& epilogue, const Block& block,
              Ahead ahead) {
  const Tiling tiling(block.rows, {lanes, has_pairs, block.columns, left.depth});
  Stack stack{left,
              right,
              Head::of(epilogue, block),
              last_columns_of(block.columns),
              reinterpret_cast<const char*>(ahead.size > 0 ? ahead.data : right),
              ahead.size > 0 ? tiling.step_over(ahead.size, ptrdiff_t{left.taps} * left.depth) : 0};
  tiling.run(stack);
}

/// Fetches a sweep into L2 in equal parts.
class Sweeper {
 public:
  Sweeper() = default;
  Sweeper(const Sweep& sweep, int parts) : sweep_(&sweep), run_(sweep.runs.begin()) {
    for (const Ahead& run : sweep.runs) part_ += run.size;
    part_ = (part_ + parts - 1) / parts;
  }

  HWY_INLINE void fetch_part() {
    for (ptrdiff_t left = part_; left > 0 && run_ != sweep_->runs.end(); --left) {
      const float* const pixel = run_->data + done_ * sweep_->pixel_stride;
      for (int channel = 0; channel < sweep_->channels; channel += cache_line)
        __builtin_prefetch(pixel + channel, 0, 2);
      if (++done_ < run_->size) continue;
      done_ = 0;
      ++run_;
    }
  }

 private:
  const Sweep* sweep_ = nullptr;
  const Ahead* run_ = nullptr;
  ptrdiff_t part_ = 0, done_ = 0;
};

void multiply_positions(const Tiles& left, const float* panels, int depth, int positions, int rows,
                        int columns, const Tiles& sums, const float* next_panels,
                        std::span<const Sweep> sweeps) {
  InlineList<Sweeper, 3> sweepers;
  for (const Sweep& sweep : sweeps) sweepers.push_back({sweep, positions});
  const PanelShape shape(lanes, has_pairs, columns, depth);
  const Tiling tiling(rows, shape);
  const ptrdiff_t size = shape.size;
  Stack stack{.left = {.row_stride = left.tile_stride, .depth = depth},
              .head = {.output_stride = sums.tile_stride},
              .last_columns = lanes,
              .ahead_step = tiling.step_over(size, depth)};
  for (int position = 0; position < positions; ++position) {
    stack.left.data = left.data + position * left.position_stride;
    stack.right = panels + position * size;
    stack.head.output = sums.data + position * sums.position_stride;
    stack.ahead =
        reinterpret_cast<const char*>(position + 1 < positions ? stack.right + size : next_panels);
    for (Sweeper& sweeper : sweepers) sweeper.fetch_part();
    tiling.run(stack);
  }
}
