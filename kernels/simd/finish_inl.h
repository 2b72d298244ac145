// Epilogues: a pass over a block for the head, and one for each later stage. Included by
// routines.cpp only.

/// to = function(from, operand) over a block. `operand` starts at the block, or has no data.
struct Pass {
  Plane from, to, operand;
  int rows, columns;

  template <class Function>
  HWY_INLINE void unary(const Function& function) const {
    for (int row = 0; row < rows; ++row) {
      const float* const source = from.data + row * from.row_stride;
      float* const target = to.data + row * to.row_stride;
      for_each_vector(columns, [&](int column, auto part) HWY_ATTR {
        part.write(function(part.read(source + column)), target + column);
      });
    }
  }

  template <class Function>
  HWY_INLINE void binary(const Function& function) const {
    for (int row = 0; row < rows; ++row) {
      const float *const source = from.data + row * from.row_stride, *const other =
                                                                         operand.at(row, 0);
      float* const target = to.data + row * to.row_stride;
      const bool is_uniform = operand.is_uniform_along_rows;
      for_each_vector(columns, [&](int column, auto part) HWY_ATTR {
        part.write(function(part.read(source + column),
                            is_uniform ? splat(*other) : part.read(other + column)),
                   target + column);
      });
    }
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
    case sigmoid: return pass.unary([](V x) HWY_ATTR { return sigmoid_times(splat(1), x); });
    case silu: return pass.unary([](V x) HWY_ATTR { return sigmoid_times(x, x); });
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
    case prelu:
      return pass.binary([=](V x, V y) HWY_ATTR {
        return hn::IfThenElse((swapped ? y : x) < splat(0), x * y, swapped ? y : x);
      });
    default: return pass.plainly(stage);
  }
  // NOLINTEND(readability-avoid-return-with-void-value)
}

/// An epilogue's head at the start of a block, copied so that stores cannot make it reload.
struct Head {
  const float* bias;
  const float* residual;
  ptrdiff_t residual_stride;
  float low, high;
  bool clamps;

  Head(const Epilogue& epilogue, const Block& block)
      : bias(epilogue.bias != nullptr ? epilogue.bias + block.column : nullptr),
        residual(epilogue.residual.data != nullptr ? epilogue.residual.at(block.row, block.column)
                                                   : nullptr),
        residual_stride(epilogue.residual.row_stride),
        low(epilogue.low),
        high(epilogue.high),
        clamps(epilogue.clamps()) {}

  template <class AnyPart>
  HWY_INLINE Vector after_bias(Vector x, int row, int column, AnyPart part) const {
    if (residual != nullptr) x = x + part.read(residual + row * residual_stride + column);
    return clamps ? clamp(x, low, high) : x;
  }
};

/// The floats of a piece of a block, which stays in L1 from one pass to the next.
constexpr int piece_size = 1024;

/// Runs the stages after the head. They work in `spare`, and only the last one writes the output,
/// where an operand may lie.
void finish_rest(const Epilogue& epilogue, const Block& block, Plane from, const Plane& spare) {
  const Plane output{epilogue.output.at(block.row, block.column), epilogue.output.row_stride};
  for (const Epilogue::Later& stage : epilogue.rest) {
    Plane operand = stage.operand;
    if (operand.data != nullptr) operand.data = operand.at(block.row, block.column);
    const Plane& to = &stage + 1 == epilogue.rest.end() ? output : spare;
    const bool is_one_row = from.row_stride == block.columns && to.row_stride == block.columns &&
                            operand.data == nullptr;
    run_stage(stage, {from, to, operand, is_one_row ? 1 : block.rows,
                      is_one_row ? block.rows * block.columns : block.columns});
    from = spare;
  }
}

void finish_piece(const Epilogue& epilogue, const Block& block, Plane from) {
  HWY_ALIGN float piece[piece_size];
  const Plane spare{piece, block.columns};
  if (epilogue.has_head() || epilogue.rest.empty()) {
    const Head head(epilogue, block);
    const Plane to = epilogue.rest.empty() ? Plane{epilogue.output.at(block.row, block.column),
                                                   epilogue.output.row_stride}
                                           : spare;
    for (int row = 0, rows = block.rows, columns = block.columns; row < rows; ++row) {
      const float* const source = from.data + row * from.row_stride;
      float* const target = to.data + row * to.row_stride;
      for_each_vector(columns, [&](int column, auto part) HWY_ATTR {
        Vector x = part.read(source + column);
        if (head.bias != nullptr) x = x + part.read(head.bias + column);
        part.write(head.after_bias(x, row, column, part), target + column);
      });
    }
    from = to;
  }
  finish_rest(epilogue, block, from, spare);
}

void finish(const Epilogue& epilogue, const Block& block, const float* source,
            ptrdiff_t source_stride) {
  const Plane from{const_cast<float*>(source), source_stride};
  const int columns = std::min(block.columns, piece_size), rows = piece_size / columns;
  for (ptrdiff_t row = 0; row < block.rows; row += rows) {
    for (ptrdiff_t column = 0; column < block.columns; column += columns) {
      finish_piece(epilogue,
                   {block.row + row, block.column + column, std::min<int>(rows, block.rows - row),
                    std::min<int>(columns, block.columns - column)},
                   {from.at(row, column), source_stride});
    }
  }
}
