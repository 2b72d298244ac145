// Walks an instance's schedule, or has its executor replay it.
#include <cstring>

#include "runtime/chain.h"
#include "runtime/error.h"
#include "runtime/instance.h"
#include "runtime/model.h"

using namespace pipit;

namespace {

pipit_status fail_on_null(pipit_error* error) {
  return fail(error, PIPIT_INVALID_ARGUMENT, "the instance is null");
}

pipit_status walk(const pipit_instance& instance, pipit_observer observer, void* user,
                  pipit_error* error) {
  const BoundProgram& program = *instance.selected;
  for (size_t index = 0; index < program.steps.size(); ++index) {
    PIPIT_TRY(instance.run_step(program, index, error));
    if (observer == nullptr) continue;
    if (instance.executor != nullptr) PIPIT_TRY(instance.executor->wait(error));
    observer(user, index, instance.regions[Storage::arena]);
  }
  return PIPIT_OK;
}

}  // namespace

pipit_status pipit_instance::run_step(const BoundProgram& program, size_t index,
                                      pipit_error* error) const {
  const BoundStep& step = program.steps[index];
  if (step.chain != nullptr) step.chain->run(scratch, *context);
  if (step.chain != nullptr || step.is_left_to_chain) return PIPIT_OK;
  const pipit_status status = step.kernel->run(step.state, scratch, *context, error);
  if (status != PIPIT_OK) {
    Message(error) << " (at \"" << name_of(*program.description->steps()->Get(index)) << "\")";
  }
  return status;
}

pipit_status pipit_start(pipit_instance* instance, unsigned flags, pipit_error* error) {
  if (instance == nullptr) return fail_on_null(error);
  const Turn turn(*instance->context, instance->denormals);
  if (instance->executor != nullptr)
    return instance->executor->start(*instance->selected, flags, error);
  return walk(*instance, nullptr, nullptr, error);
}

pipit_status pipit_wait(pipit_instance* instance, pipit_error* error) {
  if (instance == nullptr) return fail_on_null(error);
  if (instance->executor == nullptr) return PIPIT_OK;
  const Turn turn(*instance->context);
  return instance->executor->wait(error);
}

pipit_status pipit_run(pipit_instance* instance, pipit_error* error) {
  PIPIT_TRY(pipit_start(instance, 0, error));
  return pipit_wait(instance, error);
}

pipit_status pipit_run_observed(pipit_instance* instance, pipit_observer observer, void* user,
                                pipit_error* error) {
  if (instance == nullptr) return fail_on_null(error);
  const Turn turn(*instance->context, instance->denormals);
  Executor* const executor = instance->executor;
  if (executor == nullptr) return walk(*instance, observer, user, error);
  PIPIT_TRY(executor->begin_run(*instance->selected, 0, error));
  PIPIT_TRY(walk(*instance, observer, user, error));
  PIPIT_TRY(executor->end_run(*instance->selected, 0, error));
  return executor->wait(error);
}

pipit_status pipit_reset_state(pipit_instance* instance, pipit_error* error) {
  if (instance == nullptr) return fail_on_null(error);
  std::byte* const state = instance->regions[Storage::state];
  if (instance->executor == nullptr) {
    std::memset(state, 0, instance->model->state_bytes());
    return PIPIT_OK;
  }
  const Turn turn(*instance->context);
  return instance->executor->fill(state, 0, instance->model->state_bytes(), error);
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
           kernel.describe != nullptr ? kernel.describe(bound.state) : kernel.name,
           bound.is_left_to_chain ? 1 : 0};
  return PIPIT_OK;
}
