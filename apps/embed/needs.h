// What firmware must have to run a model, on any CPU and with any of its thread counts.
#pragma once

#include <string>
#include <vector>

#include "pipit/pipit.hpp"

namespace pipit::embed {

/// Kernels by their C symbols, in order of preference.
using Symbols = std::vector<std::string>;

/// The reference kernels, after the simd ones if those are wanted.
Symbols all_kernels(bool with_simd);

struct Needs {
  /// Those that some CPU and thread count choose.
  Symbols kernels;
  uint64_t block_bytes = 0;
  /// The steps that no kernel runs, in words. The rest counts only if there are none.
  std::vector<std::string> unserved_steps;
};

/// The sizes of structs are this machine's, which no target's exceed.
Needs needs_of(const Model& model, const Symbols& kernels, int max_threads);

}  // namespace pipit::embed
