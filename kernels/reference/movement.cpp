// Kernels that move or convert elements.
#include "kernels/reference/kernel_of.h"
#include "kernels/reference/kernels.h"
#include "kernels/scalar/convert.h"
#include "kernels/scalar/indexing.h"

namespace pipit::reference {
namespace {

template <class... T>
struct Movers {
  static constexpr ByElementSize copy{
      kernel_of<scalar::Copy, T, moves<sizeof(T)>, host::copy_row<T>>(Op::copy)...},
      select{kernel_of<scalar::Select, T, moves<sizeof(T)>, host::select_row<T>>(Op::select)...},
      gather{kernel_of<scalar::Gather, T, moves<sizeof(T)>, host::gather_row<T>>(Op::gather)...};
};
using Moving = Movers<uint8_t, uint16_t, uint32_t, uint64_t>;

template <DataType From>
bool reads(const Step& step) {
  return step.inputs[0].type == From;
}

template <class T, DataType From>
// NOLINTNEXTLINE(modernize-avoid-c-style-cast): there is none
constexpr Kernel cast_from = kernel_of<scalar::Cast, T, reads<From>, host::cast_row<T>>(Op::cast);

using enum DataType;

}  // namespace

constinit const ByElementSize copy = Moving::copy;
constinit const ByElementSize select = Moving::select;
constinit const ByElementSize gather = Moving::gather;
constinit const std::array<Kernel, 13> cast = {cast_from<float, f32>,
                                               cast_from<scalar::Half, f16>,
                                               cast_from<scalar::Brain, bf16>,
                                               cast_from<double, f64>,
                                               cast_from<int8_t, i8>,
                                               cast_from<uint8_t, u8>,
                                               cast_from<int16_t, i16>,
                                               cast_from<uint16_t, u16>,
                                               cast_from<int32_t, i32>,
                                               cast_from<uint32_t, u32>,
                                               cast_from<int64_t, i64>,
                                               cast_from<uint64_t, u64>,
                                               cast_from<scalar::Boolean, boolean>};

}  // namespace pipit::reference
