// Prints one core's peak in GFLOP/s: the best rate of the product's register tile on data in L1.
#include <chrono>
#include <iostream>

#include "kernels/simd/routines.h"
#include "pipit/pipit.hpp"

int main() {
  using Clock = std::chrono::steady_clock;
  pipit::Context cpu;
  if (!cpu.create_cpu(1).ok()) return 1;
  const pipit::simd::Routines& routines = pipit::simd::routines_for(*cpu.get());
  constexpr int rows = 2400, depth = 128, widest = 64;
  alignas(64) static std::array<float, size_t{depth} * widest> operand;
  alignas(64) static std::array<float, widest> sums;
  std::chrono::duration<double> best = std::chrono::hours(1);
  for (const auto end = Clock::now() + std::chrono::milliseconds(300); Clock::now() < end;) {
    const auto start = Clock::now();
    routines.multiply({.data = operand.data(), .depth = depth}, operand.data(), {{sums.data()}},
                      {0, 0, rows, routines.panel}, {});
    best = std::min<std::chrono::duration<double>>(best, Clock::now() - start);
  }
  std::cout << 2e-9 * rows * depth * routines.panel / best.count() << '\n';
}
