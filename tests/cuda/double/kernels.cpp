// Pipit's own kernels, from the source that the GPU gets.
#include "kernels/cuda/arguments.h"
#include "kernels/cuda/plain_kernels.h"
#include "tests/cuda/double/recorder.h"

// clang-format off
#include "tests/cuda/double/intrinsics.h"
#include "kernels/cuda/device/frame.cuh"
#include "kernels/cuda/device/maps.cuh"
#include "kernels/cuda/device/plain.cuh"
#include "kernels/cuda/device/product.cuh"
// clang-format on

namespace pipit::stand_in {
namespace {

using namespace cuda;

void check_pointers(const Matrix& matrix) {
  if (matrix.data != nullptr) recorder().expect_on_device(matrix.data, 2);
}
void check_pointers(const Result& result) {
  check_pointers(result.output);
  for (const auto& stage : result.epilogue) check_pointers(stage.operand);
}
void check_pointers(const PlainArguments& plain) {
  for_each_tensor(plain.step,
                  [](const Tensor& tensor) { recorder().expect_on_device(tensor.data, 0); });
  recorder().expect_on_device(plain.failure, sizeof *plain.failure);
}
template <class... Parts>
void check_all(const Parts&... parts) {
  (check_pointers(parts), ...);
}
void check_pointers(const MapArguments& map) { check_all(map.result, map.input); }
void check_pointers(const RowArguments& rows) { check_all(rows.result, rows.input); }
void check_pointers(const WindowArguments& window) {
  check_all(window.map.result, window.map.input, window.weights);
}
void check_pointers(const ProductArguments& product) {
  check_all(product.result, product.left, product.right);
}

void check_pointers(const scalar::FramePlan& plan) {
  for (const scalar::Component& component : plan.components)
    recorder().expect_on_device(component.data, 1);
  recorder().expect_on_device(plan.input, 1);
}

using Binder =
    std::function<std::function<void()>(const void* argument, Triple grid, unsigned threads)>;

template <class Arguments>
Binder binder_of(void (*kernel)(Arguments), bool has_barriers) {
  return [=](const void* argument, Triple grid, unsigned threads) {
    const Arguments copy = *static_cast<const Arguments*>(argument);
    check_pointers(copy);
    return [=] { run_grid(grid, threads, has_barriers, [&] { kernel(copy); }); };
  };
}

}  // namespace

std::function<void()> kernel_work(const std::string& name, const void* argument,
                                  const std::array<unsigned, 3>& grid, unsigned threads) {
#define PIPIT_ROW(kernel, has_barriers) {#kernel, binder_of(kernel, has_barriers)},
#define PIPIT_PLAIN_ROW(op, Operation, Memory) \
  PIPIT_ROW(plain_##op##_##Memory, scalar::Operation::uses_team)
  // clang-format off
  static const std::map<std::string, Binder> kernels{
      PIPIT_ROW(tiled_map, false) PIPIT_ROW(tiled_window, false) PIPIT_ROW(tiled_window_3, false)
      PIPIT_ROW(tiled_window_5, false) PIPIT_ROW(tiled_short_rows, true) PIPIT_ROW(tiled_rows, true)
      PIPIT_ROW(tiled_product_f32, true) PIPIT_ROW(tiled_product_f16, true)
      PIPIT_ROW(tiled_signed_bytes, false)
      PIPIT_ROW(convert_frame_pixels, false) PIPIT_PLAIN_KERNELS(PIPIT_PLAIN_ROW)};
  // clang-format on
  return kernels.at(name)(argument, {grid[0], grid[1], grid[2]}, threads);
}

}  // namespace pipit::stand_in
