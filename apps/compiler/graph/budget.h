// A few bytes of ONNX can ask for any amount of folding, so it is metered.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace pipit::compiler {

/// What any model may fold. Its files' bytes add to both, since real folding is of weights.
struct FoldingLimits {
  /// Of the constants that are alive at once.
  int64_t bytes = int64_t{512} << 20;
  /// In elements read or written, and in multiplications.
  int64_t work = int64_t{1} << 30;
};

inline constexpr int64_t folded_bytes_per_stored_byte = 32;
inline constexpr int64_t folding_work_per_stored_byte = 256;
inline constexpr FoldingLimits unlimited_folding{INT64_MAX / 2, INT64_MAX / 2};

/// While it lives, its thread's folding is refused past the limits. Constants belong to no graph,
/// so they find it through their thread. Without one, the static functions allow anything.
class FoldingBudget {
 public:
  explicit FoldingBudget(const FoldingLimits& limits);
  FoldingBudget(const FoldingBudget&) = delete;
  FoldingBudget& operator=(const FoldingBudget&) = delete;
  ~FoldingBudget();

  /// Raises the limits, once for each `name`.
  static void add_source(const std::string& name, uint64_t stored_bytes);
  /// Counts `bytes` for as long as the result lives.
  static std::shared_ptr<void> hold(int64_t bytes);
  static void spend(double work);
  /// Before a list of `count` numbers is worked out in a plain loop.
  static void spend_on_table(int64_t count);

  struct Ledger;

 private:
  std::shared_ptr<Ledger> outer_;
};

}  // namespace pipit::compiler
