// Epilogues: a pass over a block for the head, and one for each later stage. Included by
// routines.cpp only.

/// to = function(from, operand) over a block. The planes start at the block.
struct Pass {
  Plane from, to, operand;
  int rows, columns;

  template <class Function>
  HWY_INLINE void unary(const Function& function) const {
    for_each_row(rows, columns, to.row_stride, [&](ptrdiff_t row) PIPIT_INLINE_LAMBDA {
      const float* const source = from.data + row * from.row_stride;
      float* const target = to.data + row * to.row_stride;
      for_each_vector(columns, [&](ptrdiff_t column, auto part) PIPIT_INLINE_LAMBDA {
        part.write(function(part.read(source + column)), target + column);
      });
    });
  }

  template <class Function>
  HWY_INLINE void binary(const Function& function) const {
    for_each_row(rows, columns, to.row_stride, [&](ptrdiff_t row) PIPIT_INLINE_LAMBDA {
      const float* const source = from.data + row * from.row_stride;
      const float* const other = operand.data + row * operand.row_stride;
      float* const target = to.data + row * to.row_stride;
      const bool is_uniform = operand.is_uniform_along_rows;
      for_each_vector(columns, [&](ptrdiff_t column, auto part) PIPIT_INLINE_LAMBDA {
        part.write(function(part.read(source + column),
                            is_uniform ? splat(*other) : part.read(other + column)),
                   target + column);
      });
    });
  }

  /// As one long row, if nothing lies between the rows.
  Pass joined() const {
    const ptrdiff_t operand_stride = operand.is_uniform_along_rows ? 0 : columns;
    const bool joins = from.row_stride == columns && to.row_stride == columns &&
                       (operand.data == nullptr || operand.row_stride == operand_stride);
    return joins ? Pass{from, to, operand, 1, rows * columns} : *this;
  }

  void plainly(const Epilogue::Later& stage) const {
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; ++column) {
        const float x = *from.at(row, column),
                    y = operand.data != nullptr ? *operand.at(row, column) : 0;
        *to.at(row, column) =
            stage.swapped ? scalar::apply(stage, y, x) : scalar::apply(stage, x, y);
      }
    }
  }
};

// NOLINTNEXTLINE(readability-function-cognitive-complexity): a flat list of cases
HWY_NOINLINE void run_stage(const Epilogue::Later& stage, const Pass pass) {
  using enum Function;
  using V = Vector;
  const float alpha = stage.alpha, beta = stage.beta;
  const bool swapped = stage.swapped;
  // NOLINTBEGIN(readability-avoid-return-with-void-value)
  switch (stage.function) {
    case abs: return pass.unary([](V x) HWY_ATTR { return hn::Abs(x); });
    case negate: return pass.unary([](V x) HWY_ATTR { return hn::Neg(x); });
    case square: return pass.unary([](V x) HWY_ATTR { return x * x; });
    case sqrt: return pass.unary([](V x) HWY_ATTR { return hn::Sqrt(x); });
    case exp: return pass.unary([](V x) HWY_ATTR { return exp_of(x); });
    case tanh: return pass.unary([](V x) HWY_ATTR { return tanh_of(x); });
    case gelu: return pass.unary([](V x) HWY_ATTR { return gelu_of(x); });
    case gelu_tanh: return pass.unary([](V x) HWY_ATTR { return gelu_tanh_of(x); });
    case log: return pass.unary([](V x) HWY_ATTR { return log_of(x); });
    case softplus: return pass.unary([](V x) HWY_ATTR { return softplus_of(x); });
    case mish: return pass.unary([](V x) HWY_ATTR { return mish_of(x); });
    case elu: return pass.unary([=](V x) HWY_ATTR { return elu_of(x, alpha); });
    case reciprocal: return pass.unary([](V x) HWY_ATTR { return splat(1) / x; });
    case nan_to_zero:
      return pass.unary([](V x) HWY_ATTR { return hn::IfThenZeroElse(hn::IsNaN(x), x); });
    case sigmoid: return pass.unary([](V x) HWY_ATTR { return sigmoid_times(splat(1), x); });
    case silu: return pass.unary([](V x) HWY_ATTR { return sigmoid_times(x, x); });
    case quantize:
      return pass.unary([=](V x) HWY_ATTR {
        return clamp(hn::Round(quotient_of(x, alpha)), -beta, 255 - beta) * splat(alpha);
      });
    case relu: return pass.unary([](V x) HWY_ATTR { return hn::Max(splat(0), x); });
    case clip: return pass.unary([=](V x) HWY_ATTR { return clamp(x, alpha, beta); });
    case leaky_relu:
      return pass.unary([=](V x)
                            HWY_ATTR { return hn::IfThenElse(x < splat(0), x * splat(alpha), x); });
    case hard_sigmoid:
      return pass.unary(
          [=](V x) HWY_ATTR { return clamp(hn::MulAdd(x, splat(alpha), splat(beta)), 0, 1); });
    case hard_swish:
      return pass.unary([](V x) HWY_ATTR {
        return x * clamp(hn::MulAdd(x, splat(1.0F / 6), splat(0.5F)), 0, 1);
      });
    case add: return pass.binary([](V x, V y) HWY_ATTR { return x + y; });
    case multiply: return pass.binary([](V x, V y) HWY_ATTR { return x * y; });
    case minimum: return pass.binary([](V x, V y) HWY_ATTR { return hn::Min(x, y); });
    case maximum: return pass.binary([](V x, V y) HWY_ATTR { return hn::Max(x, y); });
    case subtract: return pass.binary([=](V x, V y) HWY_ATTR { return swapped ? y - x : x - y; });
    case divide: return pass.binary([=](V x, V y) HWY_ATTR { return swapped ? y / x : x / y; });
    case less:
      return pass.binary(
          [=](V x, V y) HWY_ATTR { return hn::IfThenElseZero(swapped ? y < x : x < y, splat(1)); });
    case prelu:
      return pass.binary([=](V x, V y) HWY_ATTR {
        return hn::IfThenElse((swapped ? y : x) < splat(0), x * y, swapped ? y : x);
      });
    default: return pass.plainly(stage);
  }
  // NOLINTEND(readability-avoid-return-with-void-value)
}

void run_head(const Head head, const Plane from, int rows, int columns) {
  for_each_row(rows, columns, head.output_stride, [&](ptrdiff_t row) PIPIT_INLINE_LAMBDA {
    const float* const source = from.data + row * from.row_stride;
    for_each_vector(columns, [&](ptrdiff_t column, auto part) PIPIT_INLINE_LAMBDA {
      const Vector x = part.read(source + column);
      head.store_biased(head.bias != nullptr ? x + head.bias_at(column, part) : x, row, column,
                        part);
    });
  });
}

/// Without a source, the head has been applied and stored.
void run_passes(const Epilogue& epilogue, const Block& block, const Plane* source) {
  // The floats of a piece, which stays in L1 from one pass to the next.
  constexpr int piece_size = 4096;
  const int columns = std::min(block.columns, piece_size), rows = piece_size / columns;
  for (ptrdiff_t row = 0; row < block.rows; row += rows) {
    for (ptrdiff_t column = 0; column < block.columns; column += columns) {
      const Block piece{block.row + row, block.column + column,
                        std::min<int>(rows, block.rows - row),
                        std::min<int>(columns, block.columns - column)};
      const Plane output = from_corner(epilogue.output, piece);
      Plane from = source != nullptr ? Plane{source->at(row, column), source->row_stride} : output;
      if (source != nullptr && (epilogue.has_head() || epilogue.rest.empty()))
        run_head(Head::of(epilogue, piece), std::exchange(from, output), piece.rows, piece.columns);
      for (const Epilogue::Later& stage : epilogue.rest) {
        run_stage(stage, Pass{std::exchange(from, output), output,
                              from_corner(stage.operand, piece), piece.rows, piece.columns}
                             .joined());
      }
    }
  }
}

void apply(const Epilogue::Later& stage, const Plane& from, const Plane& to, int rows,
           int columns) {
  run_stage(stage, Pass{from, to, stage.operand, rows, columns}.joined());
}

void finish(const Epilogue& epilogue, const Block& block, const Plane& source) {
  run_passes(epilogue, block, &source);
}

void finish_rest(const Epilogue& epilogue, const Block& block) {
  if (!epilogue.rest.empty()) run_passes(epilogue, block, nullptr);
}
