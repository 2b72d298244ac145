// Kernels that move or convert elements.
#include "kernels/reference/kernel_of.h"
#include "kernels/reference/kernels.h"
#include "kernels/scalar/convert.h"
#include "kernels/scalar/indexing.h"

namespace pipit::reference {
namespace {

template <class... T>
constexpr ByElementSize copies() {
  return {kernel_of<scalar::Copy, T, moves<sizeof(T)>, host::copy_row<T>>(Op::copy)...};
}

template <class Operation>
constexpr ByElementSize by_element_size(Op op) {
  return {kernel_of<Operation, uint8_t, moves<1>>(op), kernel_of<Operation, uint16_t, moves<2>>(op),
          kernel_of<Operation, uint32_t, moves<4>>(op),
          kernel_of<Operation, uint64_t, moves<8>>(op)};
}

template <DataType From>
bool reads(const Step& step) {
  return step.inputs[0].type == From;
}

template <class T, DataType From>
constexpr Kernel cast_from = kernel_of<scalar::Cast, T, reads<From>>(Op::cast);

using enum DataType;

}  // namespace

constinit const ByElementSize copy = copies<uint8_t, uint16_t, uint32_t, uint64_t>();
constinit const ByElementSize select = by_element_size<scalar::Select>(Op::select);
constinit const ByElementSize gather = by_element_size<scalar::Gather>(Op::gather);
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
