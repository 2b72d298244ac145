#pragma once

#include <span>

#include "runtime/kernel.h"

namespace pipit {

/// A group whose steps run band by band. Each thread takes its share of the last step's lines, and
/// computes what they need of the earlier steps into strips of its own. Threads never wait for each
/// other, and so repeat the lines that their shares have in common.
class Chain {
 public:
  /// `step` is simplified, and its input 0 is the output of the step before.
  void append(const Step& step, const Kernel& kernel, const Banding& banding);

  /// Sizes the bands and strips. False if the steps cannot run by bands, or would be slower so.
  bool plan(int threads);
  size_t scratch_bytes() const { return tasks_ * task_bytes_; }

  void bind(int index, const void* state) { links_[index].state = state; }
  void run(std::byte* scratch, DeviceContext& context) const;

 private:
  struct Link {
    Banding banding;
    Kernel::RunBand run_band = nullptr;
    const void* state = nullptr;
    int64_t element_bytes = 0;
    /// Of the strip for its output, in a task's scratch.
    size_t strip_offset = 0;
  };

  /// What one step does for one band: it keeps `kept` of the lines that it has, and adds `fresh`.
  struct Advance {
    Range kept, fresh;
  };

  const Banding& last() const { return links_[links_.size() - 1].banding; }
  bool are_linked() const;
  template <class Visit>
  void walk(int task, const Visit& visit) const;
  void run_task(int task, std::byte* scratch) const;

  InlineList<Link, max_group_steps> links_;
  int tasks_ = 1;
  /// The last step's pieces in one band.
  int64_t band_ = 1;
  size_t task_bytes_ = 0;
};

}  // namespace pipit
