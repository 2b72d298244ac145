#pragma once

#include "runtime/kernel.h"
#include "schema/decode.h"

namespace pipit {

/// A step of `program` as its kernel is to see it.
Step step_for_kernels(const fb::Program& program, int index, const Regions& regions);

struct Choice {
  const pipit_kernel_library* library = nullptr;
  const Kernel* kernel = nullptr;
  Offer offer;
};

/// The first kernel that prefers `step`, or else the first that can run it. Its `kernel` is null
/// if there is none.
Choice choose_kernel(const Step& step, std::span<const pipit_kernel_library* const> libraries,
                     DeviceContext& context);

/// Chooses within the caller's libraries and pins. `entry` is the file's form of `step`.
pipit_status choose_kernel(const Step& step, const fb::Step& entry,
                           const pipit_instance_options& options, Choice& choice,
                           pipit_error* error);

/// Checks that the libraries suit the context and that every pin names a node of `model`.
pipit_status check_options(const fb::Model& model, const pipit_instance_options& options,
                           pipit_error* error);

}  // namespace pipit
