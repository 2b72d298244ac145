#include "kernels/host/rows.h"

namespace pipit::host {
namespace {

// Below this many elements, handing work to another thread costs more than it saves.
constexpr int64_t smallest_shared_step = 4096;

int64_t largest_operand(const Step& step) {
  int64_t largest = 0;
  for_each_tensor(step,
                  [&](const Tensor& tensor) { largest = std::max(largest, tensor.elements()); });
  return largest;
}

}  // namespace

bool run_rows(const Step& step, const Dims& domain, RowFunction row, std::byte* scratch,
              DeviceContext& context) {
  const int rank = step.output().rank, last = std::max(rank - 1, 0);
  const int64_t items = product(domain, rank);
  const int32_t row_size = rank > 0 ? domain[last] : 1;
  const int threads = largest_operand(step) < smallest_shared_step ? 1 : context.threads();
  const auto tasks = static_cast<int>(std::min<int64_t>(items, threads));

  std::atomic<bool> in_range = true;
  context.parallel_for(tasks, [&](int task) {
    auto position = static_cast<int32_t>(items * task / tasks);
    const auto end = static_cast<int32_t>(items * (task + 1) / tasks);
    Dims index = scalar::unravel(position, domain, rank);
    while (position < end) {
      const int32_t count = std::min(row_size - index[last], end - position);
      if (!row(step, {index, {}, scratch}, count)) in_range = false;
      position += count;
      index[last] = 0;
      for (int axis = last - 1; axis >= 0 && ++index[axis] == domain[axis]; --axis) index[axis] = 0;
    }
  });
  return in_range;
}

}  // namespace pipit::host
