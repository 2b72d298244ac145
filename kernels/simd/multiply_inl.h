// The f32 products behind pointwise, direct and Winograd convolution, and matrix products. Included
// by routines.cpp only.

struct Singles {
  static HWY_INLINE Vector multiply_add(Vector a, Vector b, Vector sum) {
    return hn::MulAdd(a, b, sum);
  }
};

template <int Rows, int Vectors>
using Tile = FloatTile<Singles, Rows, Vectors>;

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

template <int Vectors = 1>
TileFunctions<Stack> tile_functions_for(const PanelShape& shape) {
  if constexpr (has_pairs && Vectors <= 5) {
    if (shape.is_paired)
      return shape.vectors == Vectors ? tile_functions<Stack, PairedTile, Vectors>
                                      : tile_functions_for<Vectors + 2>(shape);
  }
  return tile_functions_of<Stack, Tile>(shape.vectors);
}

void multiply(const Left& left, const float* right, const Epilogue& epilogue, const Block& block,
              Ahead ahead) {
  const Tiling tiling(block.rows,
                      tile_functions_for({lanes, has_pairs, block.columns, left.depth}));
  tiling.run(left, right, Head::of(epilogue, block), block.columns, ahead);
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
  const Tiling tiling(rows, tile_functions_for(shape));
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
