#pragma once

#include "runtime/kernel.h"
#include "schema/decode.h"

namespace pipit {

struct BoundStep {
  const Kernel* kernel = nullptr;
  void* state = nullptr;
  const pipit_kernel_library* library = nullptr;
  std::byte* packed = nullptr;
};

/// Has no steps if it is for another device.
struct BoundProgram {
  const fb::Program* description = nullptr;
  std::span<BoundStep> steps;
};

}  // namespace pipit

/// The start of the caller's block; everything it points to but the model and context follows it.
struct pipit_instance {  // NOLINT(readability-identifier-naming): the C API's name for it
  const pipit::fb::Model* model = nullptr;
  pipit::DeviceContext* context = nullptr;
  /// Indexed as in the file.
  std::span<pipit::BoundProgram> programs;
  const pipit::BoundProgram* selected = nullptr;
  pipit::Regions regions{};
  std::byte* scratch = nullptr;

  std::byte* region(pipit::Storage storage) const { return regions[static_cast<size_t>(storage)]; }
};
