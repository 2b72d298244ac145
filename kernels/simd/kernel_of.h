// What the kernels of this library share.
//
// A kernel is a class. Its constructor plans a step and leaves its answer in `offer`; `pack` fills
// the packed weights, and `run` computes.
#pragma once

#include <new>

#include "kernels/simd/routines.h"
#include "runtime/kernel.h"

namespace pipit::simd {

struct Planned {
  explicit Planned(const DeviceContext& context)
      : routines(routines_for(context)), threads(context.threads()) {}

  static void pack(DeviceContext& /*context*/) {}
  static bool has_valid_data() { return true; }

  const Routines& routines;
  int threads;
  Offer offer;
  float* packed = nullptr;
};

template <class Class>
constexpr Kernel kernel_of(Op op, const char* name) {
  return {.op = op,
          .name = name,
          .offer =
              [](const Step& step, DeviceContext& context) {
                Offer offer = Class(step, context).offer;
                offer.state_bytes = sizeof(Class);
                return offer;
              },
          .prepare =
              [](const Step& step, const KernelMemory& memory, DeviceContext& context,
                 pipit_error* /*error*/) {
                auto* const kernel = new (memory.state) Class(step, context);
                kernel->packed = reinterpret_cast<float*>(memory.packed);
                if (!memory.is_packed && kernel->offer.packed_bytes > 0) kernel->pack(context);
                return PIPIT_OK;
              },
          .run =
              [](void* state, std::byte* scratch, DeviceContext& context, pipit_error* error) {
                const auto& kernel = *static_cast<const Class*>(state);
                if (!kernel.has_valid_data()) return fail_on_index(error);
                kernel.run(reinterpret_cast<float*>(scratch), context);
                return PIPIT_OK;
              }};
}

inline float* floats_of(const Tensor& tensor) { return reinterpret_cast<float*>(tensor.data); }

constexpr int64_t divide_up(int64_t count, int64_t size) { return (count + size - 1) / size; }

struct Range {
  int64_t first, end;
};

/// Part `index` of `count` items dealt into `parts`.
constexpr Range share_of(int64_t count, int64_t index, int64_t parts) {
  return {count * index / parts, count * (index + 1) / parts};
}

/// Gives each thread one range of the items. `work` is in multiply-adds, or the like: a step with
/// little stays on one thread.
template <class Visit>
void share_out(DeviceContext& context, int64_t items, int64_t work, const Visit& visit) {
  const auto tasks =
      static_cast<int>(std::min<int64_t>({context.threads(), items, work / 32768 + 1}));
  context.parallel_for(tasks, [&](int task) { visit(share_of(items, task, tasks), task); });
}

/// Whether the last axis of `tensor` is adjacent in memory.
bool has_rows(const Tensor& tensor);

/// Whether every tensor is f32 and not empty, and the output and epilogue are planes over the last
/// two axes.
bool has_planes(const Step& step);

/// Whether a step over [pixels, channels] has what costs oneDNN extra passes: images with gaps
/// between their pixels, or stages after the head.
bool is_awkward(const Step& step);

/// The plane at `index`, whose last two coordinates are 0.
Plane plane_of(const Tensor& tensor, const Dims& index = {});
Epilogue epilogue_of(const Step& step, const Dims& index = {});

/// Writes panel `index` of a right operand, given as [..., columns, depth], whose matrix is at
/// `matrix`.
void pack_panel(const Tensor& right, const Dims& matrix, int64_t index, int width, float* to);

/// Tells apart the packed forms of one constant.
uint64_t format_of(const Tensor& weights, int32_t variant);

extern const Kernel winograd, direct, matmul, depthwise, pool, elementwise, softmax, normalize,
    rms_normalize, reduce, resample, lstm;

}  // namespace pipit::simd
