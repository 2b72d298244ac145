#include "apps/compiler/results.h"

namespace pipit::compiler {

pipit_tensor tensor_of(const Port& port) {
  const Value& value = port.value;
  const Quantization quantization = value->quantization.value_or(Quantization{.scale = 0});
  pipit_tensor tensor{.name = port.name.c_str(),
                      .type = static_cast<pipit_type>(value.type()),
                      .shape = {value.rank()},
                      .bytes = value.elements() * element_bytes(value.type()),
                      .scale = quantization.scale,
                      .zero_point = quantization.zero_point};
  std::ranges::copy(value.shape(), tensor.shape.dims);
  return tensor;
}

Constant view_of(const pipit_tensor& tensor) {
  return {.type = static_cast<DataType>(tensor.type),
          .layout = Layout::row_major({tensor.shape.dims, tensor.shape.dims + tensor.shape.rank}),
          .buffer = {std::shared_ptr<void>(), static_cast<std::byte*>(tensor.data)}};
}

std::vector<double> real_values(const pipit_tensor& tensor) {
  std::vector<double> values = view_of(tensor).values<double>();
  if (tensor.scale > 0) {
    for (double& value : values) value = (value - tensor.zero_point) * tensor.scale;
  }
  return values;
}

Results::Results(std::span<const pipit_tensor> tensors) : tensors_(tensors.begin(), tensors.end()) {
  keep_copies();
}

Results::Results(std::span<const Port> ports, std::span<const Constant> values) {
  std::ranges::transform(ports, std::back_inserter(tensors_), tensor_of);
  std::vector<Constant> dense;
  for (size_t index = 0; index < values.size(); ++index)
    tensors_[index].data = dense.emplace_back(values[index].in_row_major()).bytes().data();
  keep_copies();
}

void Results::keep_copies() {
  names_.reserve(tensors_.size());
  for (pipit_tensor& tensor : tensors_) {
    tensor.name = names_.emplace_back(tensor.name).c_str();
    tensor.device_data = nullptr;
    if (tensor.data == nullptr) continue;
    const Constant view = view_of(tensor);
    values_.push_back(Constant::from_bytes(view.type, view.layout.shape, view.bytes()));
    tensor.data = values_.back().bytes().data();
  }
}

}  // namespace pipit::compiler
