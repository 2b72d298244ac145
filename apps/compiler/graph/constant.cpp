#include "apps/compiler/graph/constant.h"

#include "apps/compiler/graph/budget.h"
#include "apps/compiler/graph/evaluate.h"
#include "apps/compiler/graph/refusal.h"

namespace pipit::compiler {

Constant Constant::allocate(DataType type, const Layout& dense_layout) {
  struct Block {
    std::shared_ptr<void> claim;
    std::unique_ptr<uint64_t[]> words;
  };
  const size_t bytes = element_count(dense_layout.shape) * element_bytes(type);
  const auto block = std::make_shared<Block>(FoldingBudget::hold(static_cast<int64_t>(bytes)));
  block->words = std::make_unique_for_overwrite<uint64_t[]>(bytes / sizeof(uint64_t) + 1);
  return {type, dense_layout, {block, reinterpret_cast<std::byte*>(block->words.get())}};
}

Constant Constant::from_bytes(DataType type, const Shape& shape, std::span<const std::byte> bytes) {
  const size_t expected = element_count(shape) * element_bytes(type);
  require(bytes.size() == expected, "{} {} needs {} bytes of data, and has {}",
          fb::EnumNameDataType(type), shape, expected, bytes.size());
  Constant constant = allocate(type, Layout::row_major(shape));
  std::ranges::copy(bytes, constant.buffer.get());
  return constant;
}

Constant Constant::borrow(const Tensor& tensor) {
  const auto list = [&](const Dims& dims) {
    return Shape(dims.begin(), dims.begin() + tensor.rank);
  };
  Constant view{tensor.type,
                {list(tensor.shape), list(tensor.strides)},
                {std::shared_ptr<void>(), tensor.data}};
  if (!tensor.grid) return view;
  std::vector<float> reals = view.values<float>();
  for (float& value : reals)
    value = (value - static_cast<float>(tensor.grid.zero_point)) * tensor.grid.scale;
  return of(reals, view.layout.shape);
}

Tensor Constant::as_tensor() const {
  Tensor tensor = layout.as_tensor(type);
  tensor.data = buffer.get() + tensor.offset;
  return tensor;
}

Constant Constant::in_order(const Axes& order) const {
  const Layout wanted = Layout::dense(layout.shape, order);
  if (layout.walks_like(wanted)) return viewed({wanted.shape, wanted.strides, layout.offset});
  Constant result = allocate(type, wanted);
  transfer(*this, result);
  return result;
}

Constant Constant::converted(DataType target) const {
  if (target == type) return *this;
  const Layout compact = layout.compact();
  const Constant result = allocate(target, Layout::dense(compact.shape, compact.order()));
  transfer(viewed(compact), result);
  return result.viewed(result.layout.broadcast(layout.shape));
}

std::span<std::byte> Constant::bytes() const {
  const size_t size = element_bytes(type);
  return {buffer.get() + layout.offset * size, element_count(layout.shape) * size};
}

}  // namespace pipit::compiler
