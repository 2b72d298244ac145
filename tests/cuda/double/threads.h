// A GPU's threads on one CPU thread. Each runs until it meets a barrier, a block at a time.
#pragma once

#include <array>
#include <cstdint>
#include <functional>

namespace pipit::stand_in {

struct Triple {
  unsigned x = 0, y = 0, z = 0;
};

/// What CUDA's built-in variables hold for the running thread.
struct Position {
  Triple thread, block, block_size, grid_size;
};
const Position& position();

/// A kernel without barriers needs no stacks of its own.
void run_grid(Triple grid, unsigned threads, bool has_barriers,
              const std::function<void()>& kernel);

/// These wait for the threads that have not ended. The first returns whether any gave true.
bool meet_block(bool vote);
void meet_warp();

using Words = std::array<uint32_t, 6>;
/// What each thread of the warp gave; zeros for one that has ended.
std::array<Words, 32> exchange_in_warp(const Words& own);

}  // namespace pipit::stand_in
