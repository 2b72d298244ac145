// The library of tiled kernels. At a batch of one most steps take a few microseconds, so what
// counts is one launch for a step with all its epilogue, spread over the whole GPU.
#include "kernels/cuda/matrices.h"
#include "kernels/cuda/own_kernel.h"
#include "runtime/kernel_table.h"

namespace pipit::cuda {
namespace {

constexpr unsigned map_threads = 128;

std::optional<MapArguments> map_of(const Step& step) {
  const auto result = result_of(step);
  if (!result) return std::nullopt;
  const unsigned quads_per_row = blocks_for(result->columns, quad);
  const auto lines = static_cast<uint32_t>(step.output().elements() / result->columns);
  return MapArguments{*result, matrix_of(step.inputs[0]), divisor_of(quads_per_row),
                      lines * quads_per_row};
}

Launch launch_of(const MapArguments& map) {
  return {.grid = {blocks_for(map.quads, map_threads), 1, 1}, .threads = map_threads};
}

/// Shares each tile's k among warps, and then blocks, until the GPU is full or the shares are
/// short.
void share_depth(ProductArguments& arguments, int64_t all_tiles, int64_t chunks, const Gpu& gpu) {
  constexpr int warps = ProductArguments::warps;
  const int64_t resident_warps = int64_t{2} * warps * gpu.multiprocessors;
  int32_t& sharers = arguments.warps_per_tile = 1;
  while (sharers < warps && all_tiles * sharers * 2 <= resident_warps) sharers *= 2;
  const int64_t blocks = std::min(resident_warps / (all_tiles * warps), chunks / (2 * warps));
  const bool splits = sharers == warps && all_tiles <= Signals::counter_count;
  arguments.blocks_per_tile = splits ? static_cast<int32_t>(std::clamp<int64_t>(blocks, 1, 16)) : 1;
}

constexpr std::array kernels{kernel_of<plan_map>(Op::copy),
                             kernel_of<plan_map>(Op::elementwise),
                             kernel_of<plan_window>(Op::convolution),
                             kernel_of<plan_window>(Op::pool),
                             kernel_of<plan_product>(Op::convolution),
                             kernel_of<plan_product>(Op::matmul),
                             kernel_of<plan_rows>(Op::softmax),
                             kernel_of<plan_rows>(Op::normalize),
                             kernel_of<plan_rows>(Op::rms_normalize)};
constexpr auto table = kernel_table(kernels);

}  // namespace

OwnKernel plan_map(const Step& step, const Gpu& /*gpu*/) {
  const auto map = map_of(step);
  return map ? OwnKernel{.name = "tiled_map", .launch = launch_of(*map), .arguments = *map}
             : OwnKernel{};
}

OwnKernel plan_window(const Step& step, const Gpu& /*gpu*/) {
  const bool is_pool = step.op == Op::pool;
  const bool is_depthwise =
      step.groups == step.inputs[0].shape[1] && step.groups == step.output().shape[1];
  const auto pixels = is_pool || is_depthwise ? by_pixels(step) : std::nullopt;
  const auto map = pixels ? map_of(pixels->step) : std::nullopt;
  if (!pixels || !map) return {};
  const WindowArguments arguments{
      *map, geometry_of(*pixels),
      is_pool ? Matrix{} : matrix_of(transposed(pixels->step.inputs[1])),
      is_pool ? step.reduction : Reduction::sum, step.count_padding};
  const auto& [down, across] = pixels->window;
  const char* name = "tiled_window";
  if (down.size == 3 && across.size == 3) name = "tiled_window_3";
  if (down.size == 5 && across.size == 5) name = "tiled_window_5";
  return {.name = name, .fit = Fit::preferred, .launch = launch_of(*map), .arguments = arguments};
}

OwnKernel plan_rows(const Step& step, const Gpu& /*gpu*/) {
  const int last = step.output().rank - 1;
  const auto result = result_of(step);
  const bool is_along_rows = step.op == Op::softmax ? step.axis == last : step.axes == 1U << last;
  // Shorter rows would leave most of a warp idle.
  if (!result || !is_along_rows || result->columns < warp_size ||
      result->columns > RowArguments::most_columns)
    return {};
  const auto rows = static_cast<uint32_t>(step.output().elements() / result->columns);
  return {
      .name = result->columns <= 2 * quad * warp_size ? "tiled_short_rows" : "tiled_rows",
      .launch = {.grid = {blocks_for(rows, 2), 1, 1}, .threads = 2 * warp_size},
      .arguments = RowArguments{*result, matrix_of(step.inputs[0]), rows, step.op, step.epsilon}};
}

OwnKernel plan_product(const Step& original, const Gpu& gpu) {
  using Arguments = ProductArguments;
  const auto pixels = original.op == Op::matmul ? as_convolution(original) : by_pixels(original);
  const auto result = pixels ? result_of(pixels->step) : std::nullopt;
  if (!pixels || !result || original.groups > 1 ||
      original.inputs[0].type != original.inputs[1].type)
    return {};
  const Tensor &left = pixels->step.inputs[0], &right = pixels->step.inputs[1],
               &output = pixels->step.output();
  const auto size = static_cast<int>(element_bytes(left.type));
  const int64_t matrices = output.elements() / result->rows.value / result->columns;
  const unsigned column_tiles = blocks_for(result->columns, Arguments::tile);
  Arguments arguments{.result = *result,
                      .left = matrix_of(left, Arguments::piece_bytes / size),
                      .right = matrix_of(right, Arguments::piece_bytes / size),
                      .geometry = geometry_of(*pixels),
                      .channels = divisor_of(left.shape[left.rank - 1]),
                      .window_width = divisor_of(pixels->window[1].size),
                      .depth = right.shape[right.rank - 1],
                      .column_tiles = divisor_of(column_tiles),
                      .tiles = static_cast<int32_t>(
                          blocks_for(result->rows.value, Arguments::tile) * column_tiles)};
  // Past these, the grid or the kernel's running k would overflow.
  if (matrices > 65535 || arguments.depth > max_elements / 2) return {};
  const int64_t all_tiles = matrices * arguments.tiles,
                chunks = blocks_for(arguments.depth, Arguments::chunk_bytes / size);
  share_depth(arguments, all_tiles, chunks, gpu);

  const auto blocks = static_cast<unsigned>(arguments.blocks_per_tile);
  // Beyond this many chunks for each multiprocessor, the larger tiles of cuDNN and cuBLAS win.
  const int64_t most_chunks = size == 2 ? 512 : 2048;
  return {
      .name = size == 2 ? "tiled_product_f16" : "tiled_product_f32",
      .fit =
          all_tiles * chunks <= most_chunks * gpu.multiprocessors ? Fit::preferred : Fit::reluctant,
      .launch = {.grid = {blocks_for(arguments.tiles, Arguments::warps / arguments.warps_per_tile),
                          blocks, static_cast<unsigned>(matrices)},
                 .threads = block_threads},
      .scratch_bytes =
          blocks > 1 ? sizeof(float) * Arguments::tile * Arguments::tile * blocks * all_tiles : 0,
      .arguments = arguments};
}

}  // namespace pipit::cuda

constinit const pipit_kernel_library pipit_cuda_tiled_kernels{
    "cuda-tiled", pipit::cuda::table.data(), pipit::cuda::table.size(),
    &pipit::cuda::kernel_device};
