#pragma once

#include <array>

#include "platforms/cuda/descriptor.h"

namespace pipit::cuda {

/// What cuDNN made of one step.
struct CudnnPlan {
  /// The part that is exported, with the descriptor as text after it.
  struct Record {
    uint64_t key = 0;
    /// The kernel's own note of how the step was described.
    uint64_t route = 0;
    std::array<char, 32> name{};
    uint64_t text_bytes = 0;
  } record;
  /// Failed if cuDNN has no plan for the step.
  Descriptor descriptor;
  size_t workspace_bytes = 0;
  CudnnPlan* next = nullptr;

  /// Reads the workspace size of a finalized `descriptor`, and drops it if that fails.
  void measure_workspace();
};

/// A context's plans. Equal layers, and all instances, share one.
class PlanStore {
 public:
  PlanStore() = default;
  PlanStore(const PlanStore&) = delete;
  PlanStore& operator=(const PlanStore&) = delete;
  ~PlanStore() { clear(); }

  const CudnnPlan* find(uint64_t key) const;
  /// Null when the heap is full.
  const CudnnPlan* add(CudnnPlan plan);
  void clear();

  /// Returns the size, and writes as much as fits. `stamp` stands for the GPU and cuDNN's version.
  size_t export_to(std::span<std::byte> buffer, uint64_t stamp) const;
  void import_from(std::span<const std::byte> bytes, uint64_t stamp, const Cudnn& cudnn,
                   const PlanTarget& target);

 private:
  CudnnPlan* first_ = nullptr;
};

}  // namespace pipit::cuda
