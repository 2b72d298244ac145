// Kernels for ops that are defined on integers as well as reals.
#include "kernels/reference/kernel_of.h"
#include "kernels/reference/kernels.h"
#include "kernels/scalar/indexing.h"
#include "kernels/scalar/products.h"
#include "kernels/scalar/top_k.h"

namespace pipit::reference {
#define PIPIT_DEFINE(op, Operation, type, T)             \
  constinit const Kernel pipit_reference_##op##_##type = \
      kernel_of<scalar::Operation, T, computes<DataType::type>>(Op::op);
#define PIPIT_DEFINE_ALL(op, Operation)      \
  PIPIT_DEFINE(op, Operation, f32, float)    \
  PIPIT_DEFINE(op, Operation, f64, double)   \
  PIPIT_DEFINE(op, Operation, i32, int32_t)  \
  PIPIT_DEFINE(op, Operation, i64, int64_t)  \
  PIPIT_DEFINE(op, Operation, u64, uint64_t) \
  PIPIT_DEFINE(op, Operation, boolean, uint8_t)

PIPIT_DEFINE_ALL(elementwise, Elementwise)
PIPIT_DEFINE_ALL(matmul, Matmul)
PIPIT_DEFINE_ALL(reduce, Reduce)
PIPIT_DEFINE_ALL(cumulative_sum, CumulativeSum)
PIPIT_DEFINE_ALL(top_k, TopK)
PIPIT_DEFINE_ALL(scatter, Scatter)

}  // namespace pipit::reference
