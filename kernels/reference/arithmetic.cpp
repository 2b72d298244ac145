// Kernels for ops that are defined on integers as well as reals.
#include "kernels/reference/kernel_of.h"
#include "kernels/reference/kernels.h"
#include "kernels/scalar/indexing.h"
#include "kernels/scalar/products.h"
#include "kernels/scalar/top_k.h"

namespace pipit::reference {
namespace {

template <class Operation>
constexpr ByArithmeticType by_arithmetic_type(Op op) {
  using enum DataType;
  return {kernel_of<Operation, float, computes<f32>>(op),
          kernel_of<Operation, double, computes<f64>>(op),
          kernel_of<Operation, int32_t, computes<i32>>(op),
          kernel_of<Operation, int64_t, computes<i64>>(op),
          kernel_of<Operation, uint64_t, computes<u64>>(op),
          kernel_of<Operation, uint8_t, computes<boolean>>(op)};
}

}  // namespace

constinit const ByArithmeticType elementwise =
                                     by_arithmetic_type<scalar::Elementwise>(Op::elementwise),
                                 matmul = by_arithmetic_type<scalar::Matmul>(Op::matmul),
                                 reduce = by_arithmetic_type<scalar::Reduce>(Op::reduce),
                                 cumulative_sum =
                                     by_arithmetic_type<scalar::CumulativeSum>(Op::cumulative_sum),
                                 top_k = by_arithmetic_type<scalar::TopK>(Op::top_k),
                                 scatter = by_arithmetic_type<scalar::Scatter>(Op::scatter);

}  // namespace pipit::reference
