#include <sched.h>

#include <cstring>

#include "platforms/baremetal/serial_context.h"
#include "platforms/cpu/denormal_constants.h"
#include "platforms/cpu/heap.h"
#include "platforms/cpu/instruction_set.h"
#include "platforms/cpu/thread_pool.h"
#include "platforms/cpu/usable_cores.h"
#include "runtime/error.h"

namespace pipit {
namespace {

class CpuContext final : public SerialContext {
 public:
  int start(int threads) { return pool_.start(threads); }
  int pin(int worker, int core) { return pool_.pin(worker, core); }
  bool has_workers() const { return pool_.has_workers(); }

  InstructionSet instruction_set() const override { return instruction_set_; }
  int threads() const override { return pool_.threads(); }
  void run_tasks(int count, Task task, const void* closure) override {
    pool_.run(count, task, closure);
  }
  bool is_in_task() const override { return pool_.is_in_task(); }

  void begin_turn() override {
    recover_from_fork();
    pthread_mutex_lock(&turn_);
    SerialContext::begin_turn();
    set_flushing(true);
  }
  void end_turn() override {
    pool_.rest();
    SerialContext::end_turn();
    pthread_mutex_unlock(&turn_);
  }

  void keep_denormals() override { set_flushing(false); }
  Denormals denormals_for(const pipit_model& model, Device device) const override {
    return needs_denormals(model, device) ? Denormals::kept : Denormals::flushed;
  }

  void destroy() override { heap_destroy(this); }

 private:
  /// A child of fork() may inherit a turn that is held by a thread which it does not have. The
  /// first of its own threads to come here ends that turn, while any others wait.
  void recover_from_fork() {
    const pid_t self = getpid(), recovering = -self;
    for (pid_t seen = process_; seen != self; seen = process_) {
      if (seen == recovering || !process_.compare_exchange_strong(seen, recovering)) {
        sched_yield();
        continue;
      }
      pthread_mutex_init(&turn_, nullptr);
      pool_.forget_workers();
      process_ = self;
    }
  }

  ThreadPool pool_;

  InstructionSet instruction_set_ = find_instruction_set();
  pthread_mutex_t turn_ = PTHREAD_MUTEX_INITIALIZER;
  /// The process in which `turn_` is valid.
  std::atomic<pid_t> process_ = getpid();
};

}  // namespace
}  // namespace pipit

using namespace pipit;

pipit_status pipit_cpu_context_create(int threads, pipit_context** context, pipit_error* error) {
  if (context == nullptr) return fail(error, PIPIT_INVALID_ARGUMENT, "the context is null");
  *context = nullptr;
  if (threads < 0 || threads > ThreadPool::max_threads) {
    return fail(error, PIPIT_INVALID_ARGUMENT, "cannot use ", threads,
                " threads: the range is 1 to ", ThreadPool::max_threads, ", or 0 for all cores");
  }
  auto* const created = heap_create<CpuContext>();
  if (created == nullptr) return fail(error, PIPIT_OUT_OF_MEMORY, "no memory for a context");
  if (threads == 0) threads = std::min(usable_cores(), ThreadPool::max_threads);
  if (const int failure = created->start(threads); failure != 0) {
    created->destroy();
    return fail(error, PIPIT_SYSTEM_ERROR, "cannot start a thread: ", std::strerror(failure));
  }
  *context = created;
  return PIPIT_OK;
}

pipit_status pipit_cpu_context_pin(pipit_context* context, const int* cores, size_t count,
                                   pipit_error* error) {
  if (context == nullptr || context->kind() != DeviceContext::Kind::cpu ||
      (cores == nullptr && count > 0) || std::cmp_not_equal(count, context->threads() - 1)) {
    return fail(error, PIPIT_INVALID_ARGUMENT,
                "give a CPU context, and one core for each thread but the caller's");
  }
  const Turn turn(*context);
  for (int worker = 0; worker < context->threads() - 1; ++worker) {
    auto& cpu = static_cast<CpuContext&>(*context);
    if (!cpu.has_workers()) {
      return fail(error, PIPIT_INVALID_ARGUMENT,
                  "the context's workers stayed in the parent of this fork; create a new context");
    }
    if (const int failure = cpu.pin(worker, cores[worker]); failure != 0) {
      return fail(error, PIPIT_INVALID_ARGUMENT, "cannot pin a thread to core ", cores[worker],
                  ": ", std::strerror(failure));
    }
  }
  return PIPIT_OK;
}
