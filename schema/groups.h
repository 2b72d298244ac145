#pragma once

#include "schema/decode.h"

namespace pipit {

/// Walks a program's groups along with its steps.
class GroupCursor {
 public:
  explicit GroupCursor(const fb::Program& program) : groups_(program.groups()) {}

  /// How many steps the group that starts at `step` has, or 1. Steps must be asked about in order.
  int steps_from(int step) {
    const bool starts = next_ < size_of(groups_) && groups_->Get(next_)->first_step() == step;
    return starts ? groups_->Get(next_++)->step_count() : 1;
  }

 private:
  const flatbuffers::Vector<const fb::Group*>* groups_;
  int next_ = 0;
};

/// The offset in its region at which a tensor ends.
uint64_t reach_of(const Tensor& tensor);
/// The bytes of the arena that the program's inputs and outputs reach to.
uint64_t reach_of_ports(const fb::Program& program);
/// The same for one step, whose input 0 and output may be in strips.
uint64_t reach_of_step(const fb::Program& program, int index, bool reads_strip, bool writes_strip);

/// The part of its arena that a program touches. The tensors between a group's steps are planned
/// last, and are not stored when `runs_by_bands(first step, count)`.
template <class RunsByBands>
uint64_t used_arena_bytes(const fb::Program& program, const RunsByBands& runs_by_bands) {
  uint64_t reach = reach_of_ports(program);
  GroupCursor cursor(program);
  for (int first = 0, count = 0; first < size_of(program.steps()); first += count) {
    count = cursor.steps_from(first);
    const bool is_banded = count > 1 && runs_by_bands(first, count);
    for (int index = 0; index < count; ++index) {
      reach = std::max(reach, reach_of_step(program, first + index, is_banded && index > 0,
                                            is_banded && index < count - 1));
    }
  }
  return align_up(reach);
}

}  // namespace pipit
