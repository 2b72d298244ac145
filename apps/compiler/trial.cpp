#include "apps/compiler/trial.h"

#include "apps/compiler/graph/refusal.h"
#include "apps/compiler/plan/lower.h"
#include "apps/compiler/write.h"

namespace pipit::compiler {
namespace {

void check(const Status& status) { require(status.ok(), "in a trial run: {}", status.message()); }

}  // namespace

Trial::Trial(Schedule schedule, const Context& context, const std::optional<VisionOptions>& vision)
    : file_(write_model({planned_for(Device::cpu, Precision::f32, std::move(schedule))},
                        {.vision = vision})) {
  const std::array libraries{&pipit_simd_kernels, &pipit_reference_kernels};
  check(model_.load(file_));
  check(instance_.create(model_, {context, libraries}));
}

std::vector<pipit_tensor> Trial::inputs() const {
  std::vector<pipit_tensor> tensors(instance_.input_count());
  for (size_t index = 0; index < tensors.size(); ++index)
    check(instance_.input(index, tensors[index]));
  return tensors;
}

std::vector<pipit_tensor> Trial::run(const Sample& sample) {
  for (size_t index = 0; const pipit_tensor& input : inputs()) {
    require(index < sample.size() && sample[index].bytes().size() == input.bytes,
            "a sample does not fit input \"{}\"", input.name);
    std::ranges::copy(sample[index++].bytes(), static_cast<std::byte*>(input.data));
  }
  return run();
}

std::vector<pipit_tensor> Trial::run(const pipit_frame& frame) {
  for (const pipit_tensor& input : inputs())
    std::fill_n(static_cast<std::byte*>(input.data), input.bytes, std::byte{0});
  pipit_frame_map map{};
  check(instance_.set_frame(frame, map));
  return run();
}

std::vector<pipit_tensor> Trial::run() {
  check(instance_.run());
  std::vector<pipit_tensor> outputs(instance_.output_count());
  for (size_t index = 0; index < outputs.size(); ++index)
    check(instance_.output(index, outputs[index]));
  return outputs;
}

}  // namespace pipit::compiler
