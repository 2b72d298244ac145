#include "apps/embed/needs.h"

#include <set>

#include "apps/cli/describe.h"
#include "apps/cli/failure.h"
#include "kernels/reference/kernels.h"
#include "kernels/simd/kernels.h"
#include "platforms/baremetal/serial_context.h"
#include "runtime/kernel_choice.h"
#include "runtime/model.h"

namespace pipit::embed {
namespace {

static_assert(sizeof(void*) == 8, "the bound on a block rests on the widest pointers");

struct NamedKernel {
  std::string_view symbol;
  const Kernel* kernel;
};

#define PIPIT_NAME_SIMD(name) NamedKernel{"pipit_simd_" #name, &simd::pipit_simd_##name},
#define PIPIT_NAME_REFERENCE(name) \
  NamedKernel{"pipit_reference_" #name, &reference::pipit_reference_##name},
constexpr std::array named_kernels{PIPIT_SIMD_KERNELS(PIPIT_NAME_SIMD)
                                       PIPIT_REFERENCE_KERNELS(PIPIT_NAME_REFERENCE)};

const Kernel* kernel_named(const std::string& symbol) {
  const auto* const found = std::ranges::find(named_kernels, symbol, &NamedKernel::symbol);
  if (found == named_kernels.end()) cli::fail("this release has no kernel {}", symbol);
  return found->kernel;
}

class StandIn final : public SerialContext {
 public:
  StandIn(InstructionSet set, int threads) : set_(set), threads_(threads) {}

  int threads() const override { return threads_; }
  InstructionSet instruction_set() const override { return set_; }
  bool is_stand_in() const override { return true; }

 private:
  InstructionSet set_;
  int threads_;
};

struct Tally {
  std::set<const Kernel*> chosen;
  std::set<const fb::Step*> unserved;
  Needs needs;

  void add(const Model& model, const pipit_instance_options& options) {
    for (const fb::Program* program : *description_of(*model.get()).programs()) {
      if (program->device() != Device::cpu) continue;
      for (int index = 0; index < size_of(program->steps()); ++index)
        choose(model, *program, index, options);
    }
    if (!unserved.empty()) return;
    pipit_memory memory{};
    cli::check(Status::of(pipit_instance_measure, model.get(), &options, &memory));
    needs.block_bytes = std::max<uint64_t>(needs.block_bytes, memory.block_bytes);
  }

  void choose(const Model& model, const fb::Program& program, int index,
              const pipit_instance_options& options) {
    const fb::Step& entry = *program.steps()->Get(index);
    const Step step = step_for_kernels(program, index, constant_regions(*model.get()));
    if (step.output().elements() == 0) return;
    const Kernel* const kernel =
        choose_kernel(step, {options.libraries, 1}, *options.context).kernel;
    if (kernel != nullptr) {
      chosen.insert(kernel);
    } else if (unserved.insert(&entry).second) {
      needs.unserved_steps.push_back(
          fmt::format("{} (\"{}\")", cli::describe(decode_step(program, entry)), name_of(entry)));
    }
  }
};

}  // namespace

Symbols all_kernels(bool with_simd) {
  Symbols symbols;
  for (const auto& [symbol, kernel] : named_kernels) {
    if (with_simd || !symbol.starts_with("pipit_simd_")) symbols.emplace_back(symbol);
  }
  return symbols;
}

Needs needs_of(const Model& model, const Symbols& kernels, int max_threads) {
  std::vector<const Kernel*> table;
  std::ranges::transform(kernels, std::back_inserter(table), kernel_named);
  const pipit_kernel_library library{"embedded", table.data(), table.size(), nullptr};
  const pipit_kernel_library* const libraries = &library;

  // Neither the choice of a kernel nor the size of a block grows steadily with the threads.
  Tally tally;
  for (const InstructionSet set : instruction_sets) {
    for (int threads = 1; threads <= max_threads; ++threads) {
      StandIn context(set, threads);
      tally.add(model, {.context = &context, .libraries = &libraries, .library_count = 1});
    }
  }
  std::ranges::copy_if(kernels, std::back_inserter(tally.needs.kernels), [&](const auto& symbol) {
    return tally.chosen.contains(kernel_named(symbol));
  });
  return tally.needs;
}

}  // namespace pipit::embed
