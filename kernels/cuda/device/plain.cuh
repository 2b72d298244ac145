// Runs the ops of kernels/scalar: a thread for each item, or a team of threads.
#pragma once

#include "kernels/cuda/arguments.h"
#include "kernels/cuda/device/memory.cuh"
#include "kernels/cuda/plain_kernels.h"

namespace pipit::cuda {
namespace {

using Double = scalar::Plain<double>;
/// Stands for the input's own type.
struct Any {};

/// The threads of a block that have the same remainder by `items`.
struct Team {
  int items;
  /// The warp's threads that have an item.
  unsigned lanes;

  __device__ int member() const { return threadIdx.x / items; }
  __device__ int size() const { return blockDim.x / items; }
  __device__ static void sync() { __syncthreads(); }

  template <class T, class Fold>
  __device__ T combine(T value, Fold fold) const {
    for (int distance = warp_size / 2; distance >= items; distance /= 2)
      value = fold(value, __shfl_xor_sync(lanes, value, distance));
    __shared__ T partials[warp_size][warp_size];
    const int lane = threadIdx.x % warp_size, item = threadIdx.x % items;
    if (lane < items) partials[threadIdx.x / warp_size][lane] = value;
    sync();
    value = partials[0][item];
    for (int warp = 1; warp < blockDim.x / warp_size; ++warp)
      value = fold(value, partials[warp][item]);
    sync();
    return value;
  }
};

__device__ Dims index_of(const PlainArguments& arguments, int32_t item) {
  const int rank = arguments.step.output().rank;
  if (!arguments.is_channels_last) return scalar::unravel(item, arguments.domain, rank);
  Dims pixels = arguments.domain;
  pixels[1] = 1;
  Dims index = scalar::unravel(item / arguments.domain[1], pixels, rank);
  index[1] = item % arguments.domain[1];
  return index;
}

template <class Operation, class Memory, class AnyTeam>
__device__ void run_item(const PlainArguments& arguments, int32_t position, AnyTeam team) {
  const scalar::Item<AnyTeam> item{index_of(arguments, position), team, arguments.scratch};
  if constexpr (std::is_same_v<Memory, Any>) {
    scalar::visit_type(arguments.step.inputs[0].type, [&](auto zero) {
      Operation::template run<scalar::Plain<decltype(zero)>>(arguments.step, item);
    });
  } else if (!Operation::template run<Memory>(arguments.step, item)) {
    *arguments.failure = 1;
  }
}

template <class Operation, class Memory>
__device__ void run(const PlainArguments& arguments) {
  const int items = Operation::uses_team ? arguments.items_per_block : blockDim.x;
  const uint32_t position = blockIdx.x * items + threadIdx.x % items;
  const bool has_item = position < static_cast<uint32_t>(arguments.items);
  if constexpr (Operation::uses_team) {
    const Team team{items, __ballot_sync(~0U, has_item)};
    if (has_item) run_item<Operation, Memory>(arguments, position, team);
  } else if (has_item) {
    run_item<Operation, Memory>(arguments, position, scalar::Alone{});
  }
}

}  // namespace

#define PIPIT_DEFINE(op, Operation, Memory)                                                  \
  extern "C" __global__ __launch_bounds__(scalar::Operation::uses_team ? 1024                \
                                                                       : block_threads) void \
      plain_##op##_##Memory(const __grid_constant__ PlainArguments arguments) {              \
    run<scalar::Operation, Memory>(arguments);                                               \
  }
PIPIT_PLAIN_KERNELS(PIPIT_DEFINE)

}  // namespace pipit::cuda
