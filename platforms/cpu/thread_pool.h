#pragma once

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>

#include "runtime/context.h"

namespace pipit {

/// Workers that spin briefly between the steps of a run and sleep between runs.
/// One thread at a time drives the pool, and takes part in the work. A child of fork() has no
/// workers, so there the driver takes every share, and the results stay the same.
class ThreadPool {
 public:
  static constexpr int max_threads = 256;

  ThreadPool() = default;
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  /// Starts `threads` - 1 workers. Returns 0 or the system's error number.
  int start(int threads);
  /// Returns 0 or the system's error number.
  int pin(int worker, int core);

  /// Whether this process is the one that started the workers.
  bool has_workers() const { return getpid() == process_; }
  /// In a child of fork(), discards the job that the parent's threads may have been in.
  void forget_workers();

  int threads() const { return worker_count_ + 1; }
  bool is_in_task() const { return is_in_task_; }

  void run(int count, DeviceContext::Task task, const void* closure);

  /// Sends the workers to sleep, unless the next run() follows at once.
  void rest() { is_resting_.store(true, std::memory_order_relaxed); }

 private:
  enum class Share : uint32_t { done, waiting, running };

  struct Job {
    DeviceContext::Task task = nullptr;
    const void* closure = nullptr;
    int count = 0;
    /// The driver's treatment of denormal numbers, which the workers follow.
    bool is_flushing = false;
  };

  struct alignas(64) Worker {
    std::atomic<Share> share = Share::done;
    // Its own copy, so that one cache line tells it all.
    Job job;
    ThreadPool* pool = nullptr;
    pthread_t thread{};
  };

  void work(Worker& worker);
  bool try_share(Worker& worker);
  void run_share(const Job& job, int first_task) const;
  void sleep_until_called(const Worker& worker);
  void wake_sleepers();
  void keep_workers_off(int core);

  std::array<Worker, max_threads - 1> workers_;
  int worker_count_ = 0;
  pid_t process_ = getpid();

  alignas(64) bool is_in_task_ = false;
  bool is_pinned_ = false;
  int drivers_core_ = -1;
  /// Empty unless it is ours, and lacks the driver's core.
  cpu_set_t workers_mask_{};

  alignas(64) std::atomic<uint32_t> calls_ = 0;
  std::atomic<int> sleepers_ = 0;
  std::atomic<bool> is_resting_ = true;
  std::atomic<bool> is_stopping_ = false;
};

}  // namespace pipit
