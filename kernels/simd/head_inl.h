// The stages of an epilogue that are applied in registers. Included once for each instruction set.

/// The plane from a block's corner on.
HWY_INLINE Plane from_corner(const Plane& plane, const Block& block) {
  return {plane.data != nullptr ? plane.at(block.row, block.column) : nullptr, plane.row_stride,
          plane.is_uniform_along_rows};
}

/// An epilogue's head at the start of a block, copied so that stores cannot make it reload.
struct Head {
  float* output = nullptr;
  ptrdiff_t output_stride = 0;
  const float* bias = nullptr;
  const float* residual = nullptr;
  ptrdiff_t residual_stride = 0;
  float low = -infinity, high = infinity;
  bool clamps = false;

  static HWY_INLINE Head of(const Epilogue& epilogue, const Block& block) {
    return {epilogue.output.at(block.row, block.column),
            epilogue.output.row_stride,
            epilogue.bias != nullptr ? epilogue.bias + block.column : nullptr,
            from_corner(epilogue.residual, block).data,
            epilogue.residual.row_stride,
            epilogue.low,
            epilogue.high,
            epilogue.clamps()};
  }

  template <class AnyPart>
  HWY_INLINE Vector bias_at(ptrdiff_t column, AnyPart part) const {
    return bias != nullptr ? part.read(bias + column) : splat(0);
  }

  template <class AnyPart>
  HWY_INLINE void store_biased(Vector x, ptrdiff_t row, ptrdiff_t column, AnyPart part) const {
    if (residual != nullptr) x = x + part.read(residual + row * residual_stride + column);
    part.write(clamps ? clamp(x, low, high) : x, output + row * output_stride + column);
  }
};
