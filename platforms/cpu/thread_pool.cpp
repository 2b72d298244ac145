#include "platforms/cpu/thread_pool.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <climits>
#include <csignal>
#include <utility>

#include "platforms/baremetal/denormals.h"

namespace pipit {
namespace {

/// A sleep and a wake-up cost about as much as the shorter wait.
constexpr std::chrono::microseconds spin_in_a_run(1000), spin_between_runs(50);

// std::chrono's clocks would link the C++ runtime.
std::chrono::nanoseconds now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

/// Waits without sleeping: first on the clock alone, then giving the core to whoever wants it, so
/// that more threads than cores still make progress.
class Spinner {
 public:
  /// Returns how long it has waited.
  std::chrono::nanoseconds spin() const {
    const auto waited = now() - start_;
    if (waited > std::chrono::microseconds(20)) sched_yield();
    return waited;
  }

 private:
  std::chrono::nanoseconds start_ = now();
};

// std::atomic::wait would bring libstdc++'s global table of waiters.
void futex(std::atomic<uint32_t>& word, int operation, uint32_t value) {
  syscall(SYS_futex, &word, operation, value, nullptr, nullptr, 0);
}

}  // namespace

ThreadPool::~ThreadPool() {
  if (!has_workers()) return;
  is_stopping_ = true;
  wake_sleepers();
  for (int i = 0; i < worker_count_; ++i) pthread_join(workers_[i].thread, nullptr);
}

int ThreadPool::start(int threads) {
  // Workers inherit this mask, so the application's signals never land on them.
  sigset_t all, callers;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &callers);
  const auto enter = [](void* argument) -> void* {
    auto& worker = *static_cast<Worker*>(argument);
    worker.pool->work(worker);
    return nullptr;
  };
  int failure = 0;
  while (failure == 0 && worker_count_ < threads - 1) {
    Worker& worker = workers_[worker_count_];
    worker.pool = this;
    failure = pthread_create(&worker.thread, nullptr, enter, &worker);
    if (failure == 0) ++worker_count_;
  }
  pthread_sigmask(SIG_SETMASK, &callers, nullptr);
  return failure;
}

void ThreadPool::forget_workers() {
  process_ = 0;
  is_in_task_ = false;
  sleepers_ = 0;
  for (Worker& worker : workers_) worker.share = Share::done;
}

// Linux often wakes a thread on its waker's core, and then leaves the two to share it while
// another core idles.
void ThreadPool::keep_workers_off(int core) {
  const int before = std::exchange(drivers_core_, core);
  cpu_set_t mask{};
  // In a child of fork(), the system takes the handle of a worker to mean the calling thread.
  if (is_pinned_ || core < 0 || core >= CPU_SETSIZE || !has_workers() ||
      pthread_getaffinity_np(workers_[0].thread, sizeof mask, &mask) != 0)
    return;
  // Otherwise the mask is still as it was inherited, or someone else has set it since.
  if (CPU_EQUAL(&mask, &workers_mask_)) CPU_SET(before, &mask);
  workers_mask_ = {};
  if (CPU_ISSET(core, &mask) && CPU_COUNT(&mask) > worker_count_) {
    CPU_CLR(core, &mask);
    workers_mask_ = mask;
  }
  for (int i = 0; i < worker_count_; ++i)
    pthread_setaffinity_np(workers_[i].thread, sizeof mask, &mask);
}

int ThreadPool::pin(int worker, int core) {
  is_pinned_ = true;
  cpu_set_t mask{};
  if (core >= 0 && core < CPU_SETSIZE) CPU_SET(core, &mask);
  return pthread_setaffinity_np(workers_[worker].thread, sizeof mask, &mask);
}

void ThreadPool::run(int count, DeviceContext::Task task, const void* closure) {
  if (count <= 1 || worker_count_ == 0 || is_in_task_) {
    for (int index = 0; index < count; ++index) task(closure, index);
    return;
  }
  if (const int core = sched_getcpu(); core != drivers_core_) keep_workers_off(core);
  const Job job{.task = task, .closure = closure, .count = count, .is_flushing = is_flushing()};
  is_in_task_ = true;
  if (is_resting_.load(std::memory_order_relaxed)) is_resting_ = false;
  const int helpers = std::min(count - 1, worker_count_);
  for (int i = 0; i < helpers; ++i) {
    workers_[i].job = job;
    workers_[i].share = Share::waiting;
  }
  if (sleepers_ > 0) wake_sleepers();

  run_share(job, 0);
  // A worker that is still asleep, or has lost its core, is not waited for.
  for (int i = 0; i < helpers; ++i) try_share(workers_[i]);
  const Spinner spinner;
  for (int i = 0; i < helpers; ++i) {
    while (workers_[i].share.load(std::memory_order_acquire) != Share::done) spinner.spin();
  }
  is_in_task_ = false;
}

void ThreadPool::run_share(const Job& job, int first_task) const {
  for (int index = first_task; index < job.count; index += threads()) job.task(job.closure, index);
}

bool ThreadPool::try_share(Worker& worker) {
  Share expected = Share::waiting;
  if (worker.share.load(std::memory_order_relaxed) != expected ||
      !worker.share.compare_exchange_strong(expected, Share::running, std::memory_order_acquire)) {
    return false;
  }
  if (worker.job.is_flushing != is_flushing()) set_flushing(worker.job.is_flushing);
  run_share(worker.job, static_cast<int>(&worker - workers_.data()) + 1);
  worker.share.store(Share::done, std::memory_order_release);
  return true;
}

void ThreadPool::work(Worker& worker) {
  while (!is_stopping_) {
    const Spinner spinner;
    while (!try_share(worker)) {
      if (spinner.spin() >
          (is_resting_.load(std::memory_order_relaxed) ? spin_between_runs : spin_in_a_run)) {
        sleep_until_called(worker);
        break;
      }
    }
  }
}

// The driver posts a share and then reads `sleepers_`; a worker does the reverse. Both are
// sequentially consistent, so at least one sees the other.
void ThreadPool::sleep_until_called(const Worker& worker) {
  const uint32_t seen = calls_;
  ++sleepers_;
  if (worker.share != Share::waiting && !is_stopping_) futex(calls_, FUTEX_WAIT_PRIVATE, seen);
  --sleepers_;
}

void ThreadPool::wake_sleepers() {
  ++calls_;
  futex(calls_, FUTEX_WAKE_PRIVATE, INT_MAX);
}

}  // namespace pipit
