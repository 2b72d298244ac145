#pragma once

#include <span>

#include "pipit/kernel_library.h"
#include "runtime/band.h"
#include "runtime/context.h"
#include "runtime/error.h"
#include "schema/step.h"

namespace pipit {

using Kernel = ::pipit_kernel;

/// `reluctant` leaves a step to any library that can run it, even a later one.
enum class Fit { no, reluctant, can, preferred };

/// A kernel's answer about one step: the same every time for the same step and context.
struct Offer {
  Fit fit = Fit::no;
  size_t state_bytes = 0;
  /// Valid only while the step runs.
  size_t scratch_bytes = 0;
  /// For the weights, input 1, in the kernel's own format.
  size_t packed_bytes = 0;
  /// Equal for two steps of one kernel exactly when they can share the packed form of a constant.
  uint64_t packed_format = 0;
  /// Names what was planned, for a kernel that knows by now. It lasts as long as the context.
  const char* plan = nullptr;
  Banding banding;
  /// Whether it must run whole, whatever its banding.
  bool is_whole = false;
};

/// The memory that a kernel asked for, aligned to `memory_alignment`.
struct KernelMemory {
  void* state = nullptr;
  std::byte* packed = nullptr;
  /// Whether an earlier step has filled `packed`.
  bool is_packed = false;
};

namespace scalar {
struct FramePlan;
}  // namespace scalar

/// Queues the conversion of a frame that is in a device's memory.
using ConvertFrame = pipit_status (*)(const scalar::FramePlan& plan, DeviceContext& context,
                                      pipit_error* error);

inline pipit_status fail_on_index(pipit_error* error) {
  return fail(error, PIPIT_INVALID_INPUT, "an index or length in the data is out of range");
}

}  // namespace pipit

/// One way to run an op. Steps reach it checked and simplified, and with no empty output 0.
struct pipit_kernel {  // NOLINT(readability-identifier-naming): the C API's name for it
  using RunBand = void (*)(const void* state, const pipit::Band& band);

  pipit::Op op;
  const char* name;
  /// Tensors have no usable addresses here.
  pipit::Offer (*offer)(const pipit::Step& step, pipit_context& context);
  /// Leaves nothing to release when it fails.
  pipit_status (*prepare)(const pipit::Step& step, const pipit::KernelMemory& memory,
                          pipit_context& context, pipit_error* error);
  pipit_status (*run)(void* state, std::byte* scratch, pipit_context& context, pipit_error* error);
  void (*release)(void* state) = nullptr;
  /// Names the code that was chosen, where `name` says too little.
  const char* (*describe)(const void* state) = nullptr;
  /// Computes one band on the calling thread, as the offer's `banding` describes.
  RunBand run_band = nullptr;
};

struct pipit_kernel_device {  // NOLINT(readability-identifier-naming): the C API's name for it
  pipit_context::Kind context;
  pipit::ConvertFrame convert_frame = nullptr;
};
