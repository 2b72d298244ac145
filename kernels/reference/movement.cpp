// Kernels that move or convert elements.
#include "kernels/reference/kernel_of.h"
#include "kernels/reference/kernels.h"
#include "kernels/scalar/convert.h"
#include "kernels/scalar/indexing.h"

namespace pipit::reference {
namespace {

template <DataType From>
bool reads(const Step& step) {
  return step.inputs[0].type == From;
}

}  // namespace

#define PIPIT_DEFINE_MOVERS(bits)                                                                 \
  constinit const Kernel pipit_reference_copy_##bits =                                            \
      kernel_of<scalar::Copy, uint##bits##_t, moves<(bits) / 8>, host::copy_row<uint##bits##_t>>( \
          Op::copy);                                                                              \
  constinit const Kernel pipit_reference_select_##bits =                                          \
      kernel_of<scalar::Select, uint##bits##_t, moves<(bits) / 8>,                                \
                host::select_row<uint##bits##_t>>(Op::select);                                    \
  constinit const Kernel pipit_reference_gather_##bits =                                          \
      kernel_of<scalar::Gather, uint##bits##_t, moves<(bits) / 8>,                                \
                host::gather_row<uint##bits##_t>>(Op::gather);

PIPIT_DEFINE_MOVERS(8)
PIPIT_DEFINE_MOVERS(16)
PIPIT_DEFINE_MOVERS(32)
PIPIT_DEFINE_MOVERS(64)

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define PIPIT_DEFINE_CAST(type, T)                          \
  constinit const Kernel pipit_reference_cast_from_##type = \
      kernel_of<scalar::Cast, T, reads<DataType::type>, host::cast_row<T>>(Op::cast);
// NOLINTEND(bugprone-macro-parentheses)

PIPIT_DEFINE_CAST(f32, float)
PIPIT_DEFINE_CAST(f16, scalar::Half)
PIPIT_DEFINE_CAST(bf16, scalar::Brain)
PIPIT_DEFINE_CAST(f64, double)
PIPIT_DEFINE_CAST(i8, int8_t)
PIPIT_DEFINE_CAST(u8, uint8_t)
PIPIT_DEFINE_CAST(i16, int16_t)
PIPIT_DEFINE_CAST(u16, uint16_t)
PIPIT_DEFINE_CAST(i32, int32_t)
PIPIT_DEFINE_CAST(u32, uint32_t)
PIPIT_DEFINE_CAST(i64, int64_t)
PIPIT_DEFINE_CAST(u64, uint64_t)
PIPIT_DEFINE_CAST(boolean, scalar::Boolean)

}  // namespace pipit::reference
