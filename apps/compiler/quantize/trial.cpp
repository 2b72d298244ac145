#include "apps/compiler/quantize/trial.h"

#include "apps/compiler/graph/refusal.h"
#include "apps/compiler/plan/lower.h"
#include "apps/compiler/write.h"

namespace pipit::compiler {
namespace {

void check(const Status& status) {
  require(status.ok(), "while calibrating: {}", status.message());
}

}  // namespace

Trial::Trial(Schedule schedule, const Context& context)
    : file_(write_model({planned_for(Device::cpu, Precision::f32, std::move(schedule))}, {})) {
  const std::array libraries{&pipit_simd_kernels, &pipit_reference_kernels};
  check(model_.load(file_));
  check(instance_.create(model_, {context, libraries}));
}

std::vector<Constant> Trial::run(const Sample& sample) {
  pipit_tensor tensor{};
  for (size_t index = 0; index < instance_.input_count(); ++index) {
    check(instance_.input(index, tensor));
    require(index < sample.size() && sample[index].bytes().size() == tensor.bytes,
            "a sample does not fit input \"{}\"", tensor.name);
    std::ranges::copy(sample[index].bytes(), static_cast<std::byte*>(tensor.data));
  }
  check(instance_.run());
  std::vector<Constant> outputs;
  for (size_t index = 0; index < instance_.output_count(); ++index) {
    check(instance_.output(index, tensor));
    Tensor view = Layout::row_major({tensor.shape.dims, tensor.shape.dims + tensor.shape.rank})
                      .as_tensor(static_cast<DataType>(tensor.type));
    view.data = static_cast<std::byte*>(tensor.data);
    outputs.push_back(Constant::borrow(view));
  }
  return outputs;
}

}  // namespace pipit::compiler
