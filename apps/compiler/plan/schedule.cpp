#include "apps/compiler/plan/schedule.h"

namespace pipit::compiler {

std::vector<int> ScheduledStep::tensors() const {
  std::vector<int> all = operands();
  all.insert(all.end(), outputs.begin(), outputs.end());
  return all;
}

int Schedule::add_tensor(int buffer, Layout layout) {
  tensors.push_back({buffer, std::move(layout)});
  return buffers[buffer].tensors.emplace_back(static_cast<int>(tensors.size()) - 1);
}

int Schedule::add_buffer(Role role, DataType type, const Layout& dense_layout, Grid grid) {
  buffers.push_back({role, type, element_count(dense_layout.shape), {}, grid});
  return add_tensor(static_cast<int>(buffers.size()) - 1,
                    {dense_layout.shape, dense_layout.strides});
}

int Schedule::add_constant(const Constant& dense) {
  const int tensor = add_buffer(Role::constant, dense.type, dense.layout);
  buffers.back().contents = dense;
  return tensor;
}

Storage Schedule::storage_of(const Buffer& buffer) const {
  switch (buffer.role) {
    case Role::temporary: return Storage::arena;
    case Role::constant: return Storage::constant;
    case Role::state: return Storage::state;
    default: return device == Device::cuda ? Storage::ports : Storage::arena;
  }
}

bool Schedule::covers_its_buffer(int tensor) const {
  const Layout& layout = tensors[tensor].layout;
  return element_count(layout.shape) == buffer_of(tensor).elements && layout.is_dense();
}

void Schedule::merge_buffers(int from, int to) {
  for (const int tensor : std::exchange(buffers[from].tensors, {})) {
    tensors[tensor].buffer = to;
    buffers[to].tensors.push_back(tensor);
  }
}

std::vector<bool> Schedule::private_buffers() const {
  std::vector<bool> result(buffers.size());
  for (const auto [first, last] : groups) {
    for (int index = first; index < last; ++index)
      result[tensors[steps[index].outputs[0]].buffer] = true;
  }
  return result;
}

std::vector<Lifetime> Schedule::lifetimes() const {
  const int end = std::max(static_cast<int>(steps.size()) - 1, 0);
  std::vector<Lifetime> result(buffers.size());
  for (int index = 0; index < std::ssize(steps); ++index) {
    for (const int tensor : steps[index].tensors()) {
      Lifetime& lifetime = result[tensors[tensor].buffer];
      lifetime = {lifetime.last < 0 ? index : lifetime.first, index};
    }
  }
  const std::vector<bool> is_private = private_buffers();
  for (const auto [first, last] : groups) {
    for (int index = first; index <= last; ++index) {
      for (const int tensor : steps[index].tensors()) {
        Lifetime& lifetime = result[tensors[tensor].buffer];
        if (!is_private[tensors[tensor].buffer])
          lifetime = {std::min(lifetime.first, first), std::max(lifetime.last, last)};
      }
    }
  }
  for (const ScheduledPort& input : inputs) result[tensors[input.tensor].buffer] = {0, end};
  for (const ScheduledPort& output : outputs) result[tensors[output.tensor].buffer].last = end;
  return result;
}

std::optional<Layout> as_pixels(const Layout& image) {
  const int64_t channels = image.shape[1];
  return image.transposed(channels_last(image.rank()))
      .reshaped({element_count(image.shape) / std::max<int64_t>(channels, 1), channels});
}

bool is_pixel_major(const Layout& image) {
  const int64_t channels = image.shape[1];
  const auto pixels = as_pixels(image);
  return pixels && (channels == 1 || pixels->strides[1] == 1) &&
         (pixels->shape[0] == 1 || pixels->strides[0] >= channels);
}

}  // namespace pipit::compiler
