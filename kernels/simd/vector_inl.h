// The vector type, and the ways along a row. Included once for each instruction set.
namespace hn = hwy::HWY_NAMESPACE;
using Vector = hn::Vec<hn::ScalableTag<float>>;
constexpr hn::ScalableTag<float> floats;
constexpr InstructionSet instruction_set = !HWY_ARCH_X86            ? InstructionSet::neon
                                           : HWY_TARGET <= HWY_AVX3 ? InstructionSet::avx512
                                           : HWY_TARGET == HWY_AVX2 ? InstructionSet::avx2
                                                                    : InstructionSet::sse2;
constexpr Geometry geometry(instruction_set);
constexpr int lanes = geometry.lanes, registers = geometry.registers;
static_assert(lanes == hn::MaxLanes(floats));
/// Where it is true, part of a vector costs no more than a whole one.
constexpr bool has_masks = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3;

HWY_INLINE Vector splat(float x) { return hn::Set(floats, x); }
HWY_INLINE Vector load(const float* from) { return hn::LoadU(floats, from); }
HWY_INLINE void store(Vector x, float* to) { hn::StoreU(x, floats, to); }

HWY_INLINE Vector clamp(Vector x, float low, float high) {
  return hn::Min(splat(high), hn::Max(splat(low), x));
}

/// x / scale, held to 256 either way. NaN gets the lower bound.
HWY_INLINE Vector quotient_of(Vector x, float scale) {
  const Vector low = splat(-256 * scale),
               bounded = hn::Min(hn::IfThenElse(x > low, x, low), splat(256 * scale));
  if constexpr (!HWY_NATIVE_FMA) return bounded / splat(scale);
  // One correction gives the last bit, which decides ties, at a third of a division's cost.
  const Vector inverse = splat(1 / scale), rough = bounded * inverse;
  return hn::MulAdd(hn::NegMulAdd(rough, splat(scale), bounded), inverse, rough);
}

/// Whether `x` is from 0 to `size` - 1, in one comparison.
HWY_INLINE bool is_within(ptrdiff_t x, ptrdiff_t size) {
  return std::bit_cast<size_t>(x) < std::bit_cast<size_t>(size);
}

/// A whole vector's worth of a row.
struct Whole {
  static HWY_INLINE Vector read(const float* from) { return load(from); }
  static HWY_INLINE void write(Vector x, float* to) { store(x, to); }
  static HWY_INLINE Vector keep(Vector x, float /*otherwise*/) { return x; }
  static constexpr size_t count() { return lanes; }
  static constexpr bool is_whole() { return true; }
};

/// Up to a vector of what is left of a row.
class Part {
 public:
  HWY_INLINE explicit Part(ptrdiff_t left) : count_(std::min<ptrdiff_t>(left, lanes)) {}

  HWY_INLINE Vector read(const float* from) const {
    return is_whole() ? load(from) : hn::LoadN(floats, from, count_);
  }
  HWY_INLINE void write(Vector x, float* to) const {
    is_whole() ? store(x, to) : hn::StoreN(x, floats, to, count_);
  }
  HWY_INLINE Vector keep(Vector x, float otherwise) const {
    return hn::IfThenElse(hn::FirstN(floats, count_), x, splat(otherwise));
  }
  HWY_INLINE size_t count() const { return count_; }
  HWY_INLINE bool is_whole() const { return !has_masks && HWY_LIKELY(count_ == lanes); }

 private:
  size_t count_;
};

/// Calls `visit(column, Whole or Part)` along a row.
template <class Visit>
HWY_INLINE void for_each_vector(int columns, const Visit& visit) {
  ptrdiff_t column = 0;
  for (; column <= columns - lanes; column += lanes) visit(column, Whole{});
  if (column < columns) visit(column, Part(columns - column));
}

/// Calls `visit(row)` for each row, in an order that suits writing them in place. A load waits for
/// an earlier store of part of a vector if the whole vector would have reached it.
template <class Visit>
HWY_INLINE void for_each_row(int rows, int columns, ptrdiff_t row_stride, const Visit& visit) {
  const ptrdiff_t reach = align_up(columns, lanes);
  const ptrdiff_t phases = row_stride > 0 && row_stride < reach ? (reach - 1) / row_stride + 1 : 1;
  for (ptrdiff_t phase = 0; phase < phases; ++phase) {
    for (ptrdiff_t row = phase; row < rows; row += phases) visit(row);
  }
}

/// Calls `visit(i)` for i from 0 to `Count` - 1, written out so that arrays stay in registers.
template <int Count, class Visit>
HWY_INLINE void unroll(const Visit& visit) {
  HWY_UNROLL(64)
  for (int index = 0; index < Count; ++index) visit(index);
}

constexpr int cache_line = 16;

/// Starts to bring `Count` floats into L2, and moves on past them. Any address will do.
template <int Count>
HWY_INLINE void fetch_on(const float*& at) {
  unroll<(Count + cache_line - 1) / cache_line>(
      [&](int line) { __builtin_prefetch(at + line * cache_line, 0, 2); });
  at += Count;
}

#define PIPIT_INLINE_LAMBDA HWY_ATTR __attribute__((always_inline))
