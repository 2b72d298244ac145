#pragma once

#include <algorithm>
#include <atomic>

#include "pipit/pipit.h"
#include "schema/tensor.h"

namespace pipit {
class Executor;
enum class Denormals : bool { flushed, kept };
/// What the simd kernels have code for. Other CPUs get portable code in the shape of NEON's.
enum class InstructionSet { sse2, avx2, avx512, avx512_vnni, avx512_bf16, neon };
inline constexpr std::array instruction_sets{
    InstructionSet::sse2,        InstructionSet::avx2,        InstructionSet::avx512,
    InstructionSet::avx512_vnni, InstructionSet::avx512_bf16, InstructionSet::neon};
}  // namespace pipit

/// What the runtime and kernels ask of a device. Each folder of platforms/ implements it.
struct pipit_context {  // NOLINT(readability-identifier-naming): the C API's name for it
  enum class Kind { cpu, onednn, cuda };
  using Task = void (*)(const void* closure, int index);

  pipit_context(const pipit_context&) = delete;
  pipit_context& operator=(const pipit_context&) = delete;

  Kind kind() const { return kind_; }
  pipit::Device device() const {
    return kind_ == Kind::cuda ? pipit::Device::cuda : pipit::Device::cpu;
  }

  virtual int threads() const = 0;
  /// The widest that the CPU has.
  virtual pipit::InstructionSet instruction_set() const = 0;
  /// Whether it stands for another machine, and so serves only to measure instances.
  virtual bool is_stand_in() const { return false; }

  /// Calls `task` for 0 to `count` - 1 and waits for all. Task i prefers thread i % threads().
  /// Only the holder of the turn may call it; a task that calls it gets a plain loop.
  virtual void run_tasks(int count, Task task, const void* closure) = 0;
  virtual bool is_in_task() const = 0;

  /// A turn gives one thread the whole device. Workers stay awake only during a turn.
  virtual void begin_turn() = 0;
  virtual void end_turn() = 0;

  /// A turn may start out flushing denormal numbers to zero. This stops that for the rest of the
  /// turn, on every thread.
  virtual void keep_denormals() {}
  /// What the turns that run the model's programs for `device` are to do with denormal numbers.
  virtual pipit::Denormals denormals_for(const pipit_model& /*model*/,
                                         pipit::Device /*device*/) const {
    return pipit::Denormals::kept;
  }

  /// A device with memory of its own gives each instance an executor, made in the instance's block.
  virtual size_t executor_bytes() const { return 0; }
  virtual pipit::Executor* make_executor(void* /*memory*/) { return nullptr; }

  /// Reports, once, a failure that kept a kernel from answering about a step.
  virtual pipit_status take_failure(pipit_error* /*error*/) { return PIPIT_OK; }

  /// Releases everything, this object included.
  virtual void destroy() = 0;

  template <class Function>
  void parallel_for(int count, const Function& function) {
    const Task task = [](const void* closure, int index) {
      (*static_cast<const Function*>(closure))(index);
    };
    run_tasks(count, task, &function);
  }

  /// Its creator, and the instances and contexts that depend on it. Each lets go of it with
  /// pipit_context_release.
  std::atomic<int> holders = 1;

 protected:
  explicit pipit_context(Kind kind) : kind_(kind) {}
  // Not virtual: that would link operator delete, and with it malloc.
  ~pipit_context() = default;

 private:
  Kind kind_;
};

namespace pipit {

using DeviceContext = ::pipit_context;

class Turn {
 public:
  explicit Turn(DeviceContext& context) : context_(context) { context_.begin_turn(); }
  Turn(DeviceContext& context, Denormals denormals) : Turn(context) {
    if (denormals == Denormals::kept) context_.keep_denormals();
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { context_.end_turn(); }

 private:
  DeviceContext& context_;
};

}  // namespace pipit
