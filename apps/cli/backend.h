// What an instance is made from: a model file, and the devices and kernel libraries of this build.
#pragma once

#include "apps/cli/commands.h"
#include "pipit/pipit.hpp"
#include "schema/tensor.h"

namespace pipit::cli {

using Libraries = std::vector<const pipit_kernel_library*>;

Model open_model(const std::string& path);

/// In the default order of preference.
Strings library_names(Device device);
const pipit_kernel_library* find_library(Device device, const std::string& name);
/// Those named, or else all, and then the one that takes every step.
Libraries choose_libraries(Device device, const Strings& names);

/// All of the CPU's, or those named, with their kernels for training.
Libraries training_libraries(const Strings& names);

/// The contexts of the device that the settings name.
class Backend {
 public:
  explicit Backend(const RunSettings& settings);

  Device device() const { return device_; }
  const Context& context() const { return top_.get() != nullptr ? top_ : cpu_; }
  /// Such as "2 threads".
  std::string describe() const;

  /// Rewrites the plan cache, if there is one and it lacks plans.
  void save_plans() const;

 private:
  void open_gpu(const RunSettings& settings);

  Device device_ = Device::cpu;
  Context cpu_;
  Context top_;
  std::string plan_cache_;
  size_t cached_plans_ = 0;
};

}  // namespace pipit::cli
