#pragma once

#include "kernels/onednn/plan.h"
#include "platforms/onednn/onednn_context.h"
#include "runtime/kernel.h"

namespace pipit::onednn {

/// A plan made real: its primitive and memory objects, created once. The copies that stage its
/// operands follow it in memory.
class BoundPrimitive {
 public:
  static size_t bytes_for(const Plan& plan);

  pipit_status bind(Plan& plan, const KernelMemory& memory, OnednnContext& context,
                    pipit_error* error);
  pipit_status run(std::byte* scratch, OnednnContext& context, pipit_error* error);
  const char* implementation() const { return implementation_of(description_); }

 private:
  struct Slot {
    Memory memory;
    std::optional<size_t> scratch_offset;
  };
  /// A step of ours, one of whose ends may lie in scratch.
  struct Transfer {
    Step step;
    std::optional<size_t> input_offset;
    std::optional<size_t> output_offset;
  };

  void bind_transfers(const Plan& plan);
  pipit_status bind_weights(const Plan& plan, OnednnContext& context, pipit_error* error);
  dnnl_status_t reorder_weights(OnednnContext& context) const;
  dnnl_status_t move_to(std::byte* scratch);

  PrimitiveDescription description_;
  Primitive primitive_;
  InlineList<Slot, Plan::max_arguments> slots_;
  InlineList<dnnl_exec_arg_t, Plan::max_arguments> arguments_;

  /// Kept only when the weights are computed by the model, and so are packed in every run.
  Primitive weights_reorder_;
  Memory plain_weights_;
  dnnl_memory_t packed_weights_ = nullptr;

  std::span<Transfer> transfers_;
  size_t transfers_before_ = 0;
  int32_t zero_point_ = 0;
  std::byte* scratch_ = nullptr;
};

inline constexpr pipit_kernel_device kernel_device{DeviceContext::Kind::onednn};

}  // namespace pipit::onednn
