#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "apps/cli/backend.h"
#include "apps/cli/failure.h"

namespace pipit::test {

/// An instance with a fixed input, of a model that has one f32 input.
class Stream {
 public:
  Stream(const Model& model, const Context& context, const cli::Strings& kernels = {},
         const Stream* weights_of = nullptr) {
    const cli::Libraries libraries = cli::choose_libraries(Device::cpu, kernels);
    cli::check(instance_.create(
        model,
        {context, libraries, {}, weights_of != nullptr ? weights_of->instance_.get() : nullptr}));
    pipit_tensor input{};
    cli::check(instance_.input(0, input));
    cli::check(instance_.output(0, output_));
    std::ranges::generate(floats_of(input), [index = 0]() mutable {
      return static_cast<float>(index++ % 13) / 8 - 0.7F;
    });
  }

  std::span<const float> run() {
    cli::check(instance_.run());
    return floats_of(output_);
  }

  std::vector<float> answer() {
    const std::span output = run();
    return {output.begin(), output.end()};
  }

 private:
  static std::span<float> floats_of(const pipit_tensor& tensor) {
    return {static_cast<float*>(tensor.data), tensor.bytes / sizeof(float)};
  }

  Instance instance_;
  pipit_tensor output_{};
};

}  // namespace pipit::test
