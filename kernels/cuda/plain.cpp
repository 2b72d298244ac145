// The library of plain kernels: every op, from the same code as the CPU's reference kernels.
#include <bit>

#include "kernels/cuda/own_kernel.h"
#include "kernels/cuda/plain_kernels.h"
#include "runtime/kernel_table.h"

namespace pipit::cuda {
namespace {

// NOLINTNEXTLINE(readability-identifier-naming): named as the device's types, for the list's sake
enum class Memory { Real, Integer, Double, Any };

bool holds(Memory memory, const Step& step) {
  const DataType type = step.output().type;
  const bool only_moves = step.op == Op::copy || step.op == Op::select || step.op == Op::gather;
  switch (memory) {
    case Memory::Real: return is_real(type);
    case Memory::Integer:
      return only_moves || type == DataType::i32 || type == DataType::i64 ||
             type == DataType::boolean;
    case Memory::Double: return type == DataType::f64;
    default: return true;
  }
}

/// Sizes the teams so that a warp's loads are neighbours, and a member has a few elements.
void form_teams(const Step& step, PlainArguments& arguments, Launch& launch) {
  const Tensor& input = step.inputs[0];
  const bool is_recurrent = step.op >= Op::rnn;
  const bool is_lane_innermost = ((scalar::lane_axes(step) >> (input.rank - 1)) & 1U) != 0;
  const int64_t work = is_recurrent ? 4 * step.output().shape[2]
                                    : std::max<int64_t>(input.elements() / arguments.items, 1);
  const auto members = std::bit_ceil(blocks_for(work, 4));
  unsigned items = is_lane_innermost ? 1 : 8;
  items = is_recurrent || step.op == Op::scatter ? 1 : std::max(items, warp_size / members);
  arguments.items_per_block = static_cast<int32_t>(items);
  launch.threads = std::clamp<uint64_t>(uint64_t{items} * members, warp_size, 1024);
  launch.grid[0] = blocks_for(arguments.items, items);
}

template <class Operation>
OwnKernel plan(const Step& step, const char* name) {
  const Tensor& output = step.output();
  PlainArguments arguments{step, Operation::domain(step)};
  arguments.items = static_cast<int32_t>(product(arguments.domain, output.rank));
  arguments.is_channels_last = output.rank > 2 && output.strides[1] == 1;
  Launch launch{.grid = {blocks_for(arguments.items, block_threads), 1, 1},
                .threads = block_threads};
  if (Operation::uses_team) form_teams(step, arguments, launch);
  return {.name = name,
          .fit = Fit::reluctant,
          .launch = launch,
          .scratch_bytes = Operation::scratch_bytes(step),
          .arguments = arguments};
}

constexpr auto kernels = [] {
  std::array<Kernel, static_cast<size_t>(Op::MAX) + 1> all{};
  for (size_t op = 0; op < all.size(); ++op) all[op] = kernel_of<plan_plain>(static_cast<Op>(op));
  return all;
}();
constexpr auto table = kernel_table(kernels);

}  // namespace

OwnKernel plan_plain(const Step& step, const Gpu& /*gpu*/) {
#define PIPIT_TRY_KERNEL(name, Operation, Kind)         \
  if (step.op == Op::name && holds(Memory::Kind, step)) \
    return plan<scalar::Operation>(step, "plain_" #name "_" #Kind);
  PIPIT_PLAIN_KERNELS(PIPIT_TRY_KERNEL)
  return {};
}

}  // namespace pipit::cuda

constinit const pipit_kernel_library pipit_cuda_plain_kernels{
    "cuda-plain", pipit::cuda::table.data(), pipit::cuda::table.size(),
    &pipit::cuda::kernel_device};
