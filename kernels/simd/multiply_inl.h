// The one register tile behind pointwise, direct and Winograd convolution, and matrix products.
// Included by routines.cpp only.

constexpr int tile_vectors = registers / 8;
constexpr int panel = tile_vectors * lanes;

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

template <int Rows, int Vectors>
HWY_NOINLINE void multiply_tiles(Stack& stack, ptrdiff_t first_row, int tiles) {
  const Left& operand = stack.left;
  const Part last(stack.last_columns);
  for (; tiles > 0; --tiles, first_row += Rows) {
    Tile<Rows, Vectors> tile(stack.head, last);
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
        tile.add(left, k, right);
        right += Vectors * lanes;
      } while (++k < end);
    } while (++tap < operand.taps);
    stack.ahead = ahead;
    tile.finish(stack.head, first_row);
  }
}

using TileFunction = void (*)(Stack&, ptrdiff_t, int);

/// By vectors and rows, each from 1.
constexpr auto tile_functions = []<int... Index>(std::integer_sequence<int, Index...>) {
  return std::array<TileFunction, sizeof...(Index)>{
      multiply_tiles<std::min(Index % 12 + 1, most_rows(Index / 12 + 1)), Index / 12 + 1>...};
}(std::make_integer_sequence<int, 12 * tile_vectors>());

/// Rows as tiles of nearly equal height: a last one of a row or two would wait on its own sums.
class Tiling {
 public:
  Tiling(int rows, int columns)
      : functions_(&tile_functions[(vectors_for(columns) - 1) * 12]),
        tiles_((rows - 1) / most_rows(vectors_for(columns)) + 1),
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
  const TileFunction* functions_;
  int tiles_, height_, taller_;
};

constexpr int last_columns_of(int columns) { return (columns - 1) % lanes + 1; }

void multiply(const Left& left, const float* right, const Epilogue& epilogue, const Block& block,
              Ahead ahead) {
  const Tiling tiling(block.rows, block.columns);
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
  const Tiling tiling(rows, columns);
  const ptrdiff_t size = ptrdiff_t{depth} * vectors_for(columns) * lanes;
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
