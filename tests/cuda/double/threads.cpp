#include "tests/cuda/double/threads.h"

#include <ucontext.h>

#include <algorithm>
#include <span>
#include <vector>

#include "tests/cuda/double/recorder.h"

namespace pipit::stand_in {
namespace {

constexpr size_t warp_size = 32, stack_bytes = 32 << 10;

enum class State { ready, at_warp_barrier, at_block_barrier, ended };

struct Thread {
  ucontext_t context{};
  std::vector<std::byte> stack = std::vector<std::byte>(stack_bytes);
  State state = State::ready;
  bool vote = false;
  Words words{};
};

struct Scheduler {
  Position position;
  std::vector<Thread> pool;
  std::span<Thread> threads;
  ucontext_t context{};
  const std::function<void()>* kernel = nullptr;
  bool any_vote = false;
  std::array<Words, warp_size> exchanged{};
};

Scheduler& scheduler() {
  static Scheduler state;
  return state;
}

Thread& running() {
  expect(!scheduler().threads.empty(), "only a kernel with barriers meets one");
  return scheduler().threads[scheduler().position.thread.x];
}

void pause_at(State barrier) {
  running().state = barrier;
  swapcontext(&running().context, &scheduler().context);
}

/// Lets the threads go on if all that have not ended wait at `barrier`, and at least one does.
bool release(std::span<Thread> threads, State barrier) {
  const auto waiting = std::ranges::count(threads, barrier, &Thread::state);
  if (waiting == 0 ||
      waiting + std::ranges::count(threads, State::ended, &Thread::state) < std::ssize(threads))
    return false;
  for (Thread& thread : threads) {
    if (thread.state == barrier) thread.state = State::ready;
  }
  return true;
}

// A warp runs as far as it can before the next one starts, so a missing barrier shows.
void run_warp(size_t first) {
  Scheduler& self = scheduler();
  const std::span warp = self.threads.subspan(first, warp_size);
  do {
    for (size_t lane = 0; lane < warp_size; ++lane)
      self.exchanged[lane] = warp[lane].state == State::ended ? Words{} : warp[lane].words;
    for (size_t lane = 0; lane < warp_size; ++lane) {
      self.position.thread.x = static_cast<unsigned>(first + lane);
      if (warp[lane].state == State::ready) swapcontext(&self.context, &warp[lane].context);
    }
  } while (release(warp, State::at_warp_barrier));
}

void run_block(unsigned count) {
  Scheduler& self = scheduler();
  if (self.pool.size() < count) self.pool = std::vector<Thread>(count);
  self.threads = std::span(self.pool).first(count);
  for (Thread& thread : self.threads) {
    getcontext(&thread.context);
    thread.context.uc_stack = {.ss_sp = thread.stack.data(), .ss_size = stack_bytes};
    thread.context.uc_link = &self.context;
    thread.state = State::ready;
    makecontext(
        &thread.context,
        [] {
          (*scheduler().kernel)();
          running().state = State::ended;
          running().vote = false;
        },
        0);
  }
  do {
    for (size_t first = 0; first < count; first += warp_size) run_warp(first);
    self.any_vote = std::ranges::any_of(self.threads, &Thread::vote);
  } while (release(self.threads, State::at_block_barrier));
  expect(std::ranges::all_of(self.threads,
                             [](const Thread& thread) { return thread.state == State::ended; }),
         "no barrier waits for ever");
  self.threads = {};
}

}  // namespace

const Position& position() { return scheduler().position; }

void run_grid(Triple grid, unsigned threads, bool has_barriers,
              const std::function<void()>& kernel) {
  Position& at = scheduler().position = {.block_size = {threads, 1, 1}, .grid_size = grid};
  scheduler().kernel = &kernel;
  for (unsigned block = 0; block < grid.x * grid.y * grid.z; ++block) {
    at.block = {block % grid.x, block / grid.x % grid.y, block / grid.x / grid.y};
    if (has_barriers) {
      run_block(threads);
    } else {
      for (at.thread.x = 0; at.thread.x < threads; ++at.thread.x) kernel();
    }
  }
}

bool meet_block(bool vote) {
  running().vote = vote;
  pause_at(State::at_block_barrier);
  return scheduler().any_vote;
}

void meet_warp() { pause_at(State::at_warp_barrier); }

std::array<Words, 32> exchange_in_warp(const Words& own) {
  running().words = own;
  meet_warp();
  return scheduler().exchanged;
}

}  // namespace pipit::stand_in
