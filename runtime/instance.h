#pragma once

#include "runtime/executor.h"
#include "runtime/kernel.h"
#include "schema/decode.h"

namespace pipit {

class Chain;

struct BoundStep {
  const Kernel* kernel = nullptr;
  void* state = nullptr;
  const pipit_kernel_library* library = nullptr;
  std::byte* packed = nullptr;
  size_t packed_bytes = 0;
  uint64_t packed_format = 0;
  /// In a group that runs by bands, the last step runs the chain and the others nothing.
  const Chain* chain = nullptr;
  bool is_left_to_chain = false;
};

/// Has no steps if it is for another device.
struct BoundProgram {
  const fb::Program* description = nullptr;
  std::span<BoundStep> steps;
  /// The executor's.
  void* recording = nullptr;
};

/// The C API's calls, for the context's programs or else for the one that `trains`.
pipit_status measure_instance(const pipit_model* model, const pipit_instance_options* options,
                              bool trains, pipit_memory* memory, pipit_error* error);
pipit_status create_instance(const pipit_model* model, const pipit_instance_options* options,
                             bool trains, void* block, size_t block_bytes,
                             pipit_instance** instance, pipit_error* error);

}  // namespace pipit

/// The start of the caller's block; everything it points to but the model and context follows it.
struct pipit_instance {  // NOLINT(readability-identifier-naming): the C API's name for it
  const pipit::fb::Model* model = nullptr;
  pipit::DeviceContext* context = nullptr;
  /// Indexed as in the file.
  std::span<pipit::BoundProgram> programs;
  const pipit::BoundProgram* selected = nullptr;
  pipit::Regions regions{};
  /// Null on the CPU.
  pipit::Executor* executor = nullptr;
  std::byte* scratch = nullptr;
  /// Null on the CPU.
  pipit::ConvertFrame convert_frame = nullptr;
  pipit::Denormals denormals = pipit::Denormals::flushed;

  /// Its own hold on the bytes of `model`.
  pipit_model held_model{};
  /// Null, or the nearest instance whose adopted block holds packed weights that this one reads.
  /// The lender may have been destroyed: only its block is held, and through that its own lender's.
  pipit_instance* lender = nullptr;
  size_t block_bytes = 0;
  /// Its creator, and the instances whose lender it is.
  std::atomic<int> block_holders = 1;
  /// Null unless it has adopted its block.
  void (*free_block)(void* block) = nullptr;

  /// Runs or, on a device with an executor, queues one step.
  pipit_status run_step(const pipit::BoundProgram& program, size_t index, pipit_error* error) const;
};
