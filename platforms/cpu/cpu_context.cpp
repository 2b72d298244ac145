#include <cstring>

#include "platforms/baremetal/serial_context.h"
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

  InstructionSet instruction_set() const override { return instruction_set_; }
  int threads() const override { return pool_.threads(); }
  void run_tasks(int count, Task task, const void* closure) override {
    pool_.run(count, task, closure);
  }
  bool is_in_task() const override { return pool_.is_in_task(); }

  void begin_turn() override {
    pthread_mutex_lock(&turn_);
    SerialContext::begin_turn();
  }
  void end_turn() override {
    pool_.rest();
    SerialContext::end_turn();
    pthread_mutex_unlock(&turn_);
  }

  void destroy() override { heap_destroy(this); }

 private:
  ThreadPool pool_;

  InstructionSet instruction_set_ = find_instruction_set();
  pthread_mutex_t turn_ = PTHREAD_MUTEX_INITIALIZER;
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
    if (const int failure = static_cast<CpuContext*>(context)->pin(worker, cores[worker]);
        failure != 0) {
      return fail(error, PIPIT_INVALID_ARGUMENT, "cannot pin a thread to core ", cores[worker],
                  ": ", std::strerror(failure));
    }
  }
  return PIPIT_OK;
}
