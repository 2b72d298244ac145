#include "apps/compiler/graph/evaluate.h"

#include "apps/compiler/graph/budget.h"
#include "apps/compiler/graph/refusal.h"
#include "pipit/pipit.hpp"
#include "runtime/kernel_choice.h"
#include "schema/simplify.h"
#include "schema/step_rules.h"

namespace pipit::compiler {
namespace {

DeviceContext& folding_context() {
  static const Context context = [] {
    Context created;
    const Status status = created.create_cpu();
    require(status.ok(), "{}", status.message());
    return created;
  }();
  return *context.get();
}

std::vector<uint64_t> memory_for(size_t bytes) {
  return std::vector<uint64_t>(bytes / sizeof(uint64_t) + 1);
}

}  // namespace

void evaluate(const Step& step) {
  if (step.output().elements() == 0) return;
  // A gather reads only what it picks.
  FoldingBudget::spend(step.op == Op::gather ? static_cast<double>(step.output().elements())
                                             : work_of(step));
  DeviceContext& context = folding_context();
  const Turn turn(context, Denormals::kept);
  const Step simple = simplified(step);
  const std::array libraries{&pipit_reference_kernels};
  const Choice choice = choose_kernel(simple, libraries, context);
  require(choice.kernel != nullptr, "{} is not supported on {}", fb::EnumNameOp(step.op),
          fb::EnumNameDataType(step.output().type));

  auto state = memory_for(choice.offer.state_bytes),
       scratch = memory_for(choice.offer.scratch_bytes);
  pipit_error error{};
  if (choice.kernel->prepare(simple, {.state = state.data()}, context, &error) != PIPIT_OK ||
      choice.kernel->run(state.data(), reinterpret_cast<std::byte*>(scratch.data()), context,
                         &error) != PIPIT_OK) {
    throw Refusal(error.message);
  }
}

void transfer(const Constant& from, const Constant& to) {
  Step step;
  step.op = from.type == to.type ? Op::copy : Op::cast;
  step.inputs.push_back(from.as_tensor());
  step.outputs.push_back(to.as_tensor());
  evaluate(step);
}

}  // namespace pipit::compiler
