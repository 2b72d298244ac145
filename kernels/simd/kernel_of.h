// What the kernels of this library share.
//
// A kernel is a class. Its constructor plans a step and leaves its answer in `offer`, and `pack`
// fills the packed weights. It computes with `run_band`, `run` or both.
#pragma once

#include <new>

#include "kernels/simd/kernels.h"
#include "kernels/simd/routines.h"

namespace pipit::simd {

struct Planned {
  explicit Planned(const DeviceContext& context)
      : routines(routines_for(context)), threads(context.threads()) {}

  static void pack(DeviceContext& /*context*/) {}
  static bool has_valid_data() { return true; }

  void offer_bands(Fit fit, const Banding& banding, int64_t scratch_floats = 0) {
    offer.fit = fit;
    offer.banding = banding;
    offer.banding.scratch_bytes = align_up(sizeof(float) * scratch_floats);
    offer.scratch_bytes = threads * offer.banding.scratch_bytes;
  }

  std::byte* scratch_of(std::byte* scratch, int task) const {
    return scratch + task * offer.banding.scratch_bytes;
  }

  const Routines& routines;
  int threads;
  Offer offer;
  float* packed = nullptr;
};

/// Gives each thread one range of the items. A step with little `work` stays on one thread.
template <class Visit>
void share_out(DeviceContext& context, int64_t items, int64_t work, const Visit& visit) {
  const int tasks = tasks_for(context.threads(), items, work);
  context.parallel_for(tasks, [&](int task) { visit(share_of(items, task, tasks), task); });
}

/// One band for each thread.
template <class Class>
void run_in_bands(const Class& kernel, std::byte* scratch, DeviceContext& context) {
  const Banding& banding = kernel.offer.banding;
  share_out(context, banding.pieces(), banding.work, [&](Range pieces, int task) {
    kernel.run_band(
        {.lines = banding.lines_of(pieces), .scratch = kernel.scratch_of(scratch, task)});
  });
}

/// Routines count in `int`, and round counts up to whole vectors and tiles.
inline bool leaves_room_to_count(const Step& step) {
  constexpr int64_t most = 1 << 30;
  bool suits = true;
  for_each_tensor(step, [&](const Tensor& tensor) { suits &= tensor.elements() <= most; });
  for (const WindowAxis& axis : step.window)
    suits &= std::max({axis.stride, axis.dilation, axis.pad_begin, axis.pad_end}) <= most / 4;
  return suits;
}

template <class Class>
constexpr Kernel kernel_of(Op op, const char* name) {
  Kernel result{.op = op, .name = name};
  result.offer = [](const Step& step, DeviceContext& context) {
    if (!leaves_room_to_count(step)) return Offer{};
    Offer offer = Class(step, context).offer;
    offer.state_bytes = sizeof(Class);
    return offer;
  };
  result.prepare = [](const Step& step, const KernelMemory& memory, DeviceContext& context,
                      pipit_error* /*error*/) {
    auto* const kernel = new (memory.state) Class(step, context);
    if (kernel->offer.packed_bytes > 0) kernel->packed = reinterpret_cast<float*>(memory.packed);
    if (!memory.is_packed && kernel->offer.packed_bytes > 0) kernel->pack(context);
    return PIPIT_OK;
  };
  result.run = [](void* state, std::byte* scratch, DeviceContext& context, pipit_error* error) {
    const auto& kernel = *static_cast<const Class*>(state);
    if (!kernel.has_valid_data()) return fail_on_index(error);
    if constexpr (requires { &Class::run; }) {
      kernel.run(scratch, context);
    } else {
      run_in_bands(kernel, scratch, context);
    }
    return PIPIT_OK;
  };
  if constexpr (requires { &Class::run_band; }) {
    result.run_band = [](const void* state, const Band& band) {
      static_cast<const Class*>(state)->run_band(band);
    };
  }
  return result;
}

}  // namespace pipit::simd
