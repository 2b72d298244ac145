#include "apps/compiler/graph/budget.h"

#include <set>
#include <utility>

#include "apps/compiler/graph/refusal.h"

namespace pipit::compiler {

struct FoldingBudget::Ledger {
  FoldingLimits limits;
  int64_t bytes = 0;
  int64_t work = 0;
  std::set<std::string> sources;
};

namespace {

std::shared_ptr<FoldingBudget::Ledger>& current_ledger() {
  thread_local std::shared_ptr<FoldingBudget::Ledger> ledger;
  return ledger;
}

}  // namespace

FoldingBudget::FoldingBudget(const FoldingLimits& limits)
    : outer_(std::exchange(current_ledger(), std::make_shared<Ledger>(limits))) {}

FoldingBudget::~FoldingBudget() { current_ledger() = std::move(outer_); }

void FoldingBudget::add_source(const std::string& name, uint64_t stored_bytes) {
  const auto& ledger = current_ledger();
  if (!ledger || !ledger->sources.insert(name).second) return;
  ledger->limits.bytes += folded_bytes_per_stored_byte * static_cast<int64_t>(stored_bytes);
  ledger->limits.work += folding_work_per_stored_byte * static_cast<int64_t>(stored_bytes);
}

std::shared_ptr<void> FoldingBudget::hold(int64_t bytes) {
  const auto& ledger = current_ledger();
  if (!ledger) return nullptr;
  require_within("the size of the folded constants in bytes", ledger->bytes + bytes,
                 ledger->limits.bytes);
  ledger->bytes += bytes;
  return {nullptr, [owner = ledger, bytes](void*) { owner->bytes -= bytes; }};
}

void FoldingBudget::spend(double work) {
  const auto& ledger = current_ledger();
  if (!ledger) return;
  constexpr double largest_counted = 0x1p61;
  ledger->work += static_cast<int64_t>(std::min(work, largest_counted));
  require_within("the number of operations that fold constants", ledger->work, ledger->limits.work);
}

void FoldingBudget::spend_on_table(int64_t count) {
  hold(count * static_cast<int64_t>(sizeof(int64_t)));
  spend(static_cast<double>(count));
}

}  // namespace pipit::compiler
