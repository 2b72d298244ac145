// Walks an instance's schedule.
#include <cstring>

#include "runtime/error.h"
#include "runtime/instance.h"
#include "runtime/model.h"

using namespace pipit;

pipit_status pipit_run_observed(pipit_instance* instance, pipit_observer observer, void* user,
                                pipit_error* error) {
  if (instance == nullptr) return fail(error, PIPIT_INVALID_ARGUMENT, "the instance is null");
  const Turn turn(*instance->context);
  const BoundProgram& program = *instance->selected;
  for (uint32_t index = 0; index < program.steps.size(); ++index) {
    const BoundStep& step = program.steps[index];
    const pipit_status status =
        step.kernel->run(step.state, instance->scratch, *instance->context, error);
    if (status != PIPIT_OK) {
      Message(error) << " (at \"" << name_of(*program.description->steps()->Get(index)) << "\")";
      return status;
    }
    if (observer != nullptr) observer(user, index, instance->region(Storage::arena));
  }
  return PIPIT_OK;
}

pipit_status pipit_run(pipit_instance* instance, pipit_error* error) {
  return pipit_run_observed(instance, nullptr, nullptr, error);
}

pipit_status pipit_reset_state(pipit_instance* instance, pipit_error* error) {
  if (instance == nullptr) return fail(error, PIPIT_INVALID_ARGUMENT, "the instance is null");
  std::memset(instance->region(Storage::state), 0, instance->model->state_bytes());
  return PIPIT_OK;
}

size_t pipit_step_count(const pipit_instance* instance) {
  return instance == nullptr ? 0 : instance->selected->steps.size();
}

pipit_status pipit_describe_step(const pipit_instance* instance, size_t index, pipit_step* step,
                                 pipit_error* error) {
  if (step == nullptr || index >= pipit_step_count(instance)) {
    return fail(error, PIPIT_INVALID_ARGUMENT, "there is no step ", index);
  }
  const BoundStep& bound = instance->selected->steps[index];
  const Kernel& kernel = *bound.kernel;
  *step = {bound.library->name,
           kernel.describe != nullptr ? kernel.describe(bound.state) : kernel.name};
  return PIPIT_OK;
}
