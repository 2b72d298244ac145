// Turns an op of kernels/scalar into a CPU kernel.
#pragma once

#include <new>

#include "kernels/host/rows.h"
#include "runtime/kernel.h"

namespace pipit::reference {

inline pipit_status keep_step(const Step& step, const KernelMemory& memory,
                              DeviceContext& /*context*/, pipit_error* /*error*/) {
  new (memory.state) Step(step);
  return PIPIT_OK;
}

/// Which steps a kernel for the C++ type T takes.
using Accepts = bool (*)(const Step& step);

inline bool has_half(const Step& step) {
  bool found = false;
  for_each_tensor(step, [&](const Tensor& tensor) { found |= tensor.type == DataType::f16; });
  return found;
}

/// For arithmetic: every real operand is of `Type`, as f16 has no CPU kernels.
template <DataType Type>
bool computes(const Step& step) {
  return step.output().type == Type && !has_half(step) && !has_quantized_tensor(step);
}

/// For ops that only move elements, whatever they mean.
template <size_t Bytes>
bool moves(const Step& step) {
  const int first = step.op == Op::select ? 1 : 0, last = step.op == Op::select ? 2 : 0;
  const DataType type = step.output().type;
  return element_bytes(type) == Bytes && step.inputs[first].type == type &&
         step.inputs[last].type == type;
}

template <class Operation, class T, Accepts Takes,
          host::RowFunction Row = host::run_row<Operation, T>>
constexpr Kernel kernel_of(Op op) {
  return {.op = op,
          .name = "plain",
          .offer =
              [](const Step& step, DeviceContext& /*context*/) {
                if (!Takes(step)) return Offer{};
                return Offer{Fit::reluctant, sizeof(Step), Operation::scratch_bytes(step)};
              },
          .prepare = keep_step,
          .run =
              [](void* state, std::byte* scratch, DeviceContext& context, pipit_error* error) {
                const Step& step = *static_cast<const Step*>(state);
                const bool in_range =
                    host::run_rows(step, Operation::domain(step), Row, scratch, context);
                return in_range ? PIPIT_OK : fail_on_index(error);
              }};
}

}  // namespace pipit::reference
