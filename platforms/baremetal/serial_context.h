#pragma once

#include "platforms/baremetal/denormals.h"
#include "platforms/baremetal/widest_set.h"

namespace pipit {

/// Runs every task on the calling thread, and keeps denormal numbers. A port with threads of its
/// own can derive from it.
class SerialContext : public DeviceContext {
 public:
  SerialContext() : DeviceContext(Kind::cpu) {}

  int threads() const override { return 1; }
  InstructionSet instruction_set() const override { return instruction_set_; }
  void run_tasks(int count, Task task, const void* closure) override {
    for (int index = 0; index < count; ++index) task(closure, index);
  }
  bool is_in_task() const override { return false; }

  void begin_turn() override {
    callers_float_mode_ = float_mode();
    set_flushing(false);
  }
  void end_turn() override { set_float_mode(callers_float_mode_); }
  void destroy() override {}

 private:
  InstructionSet instruction_set_ = widest_instruction_set();
  uint32_t callers_float_mode_ = 0;
};

}  // namespace pipit
