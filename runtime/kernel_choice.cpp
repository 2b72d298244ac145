#include "runtime/kernel_choice.h"

#include "runtime/error.h"
#include "runtime/model.h"
#include "schema/simplify.h"

namespace pipit {
namespace {

/// Each layer amplifies the errors of those before it. Most of a ResNet-101's error comes from its
/// first two stages, which have at least this many convolutions after them.
constexpr int sensitive_depth = 80;

bool is_sensitive(const fb::Program& program, int index) {
  const auto& steps = *program.steps();
  if (steps.Get(index)->op() != Op::convolution) return false;
  int depth = 0;
  while (++index < size_of(&steps) && depth < sensitive_depth)
    depth += steps.Get(index)->op() == Op::convolution ? 1 : 0;
  return depth == sensitive_depth;
}

bool works_for(const fb::Step& step, const char* node) {
  for (int i = 0; i < size_of(step.nodes()); ++i) {
    if (step.nodes()->Get(i)->string_view() == node) return true;
  }
  return false;
}

bool has_node(const fb::Model& model, const char* node) {
  for (const fb::Program* program : *model.programs()) {
    for (const fb::Step* step : *program->steps()) {
      if (works_for(*step, node)) return true;
    }
  }
  return false;
}

pipit_status check_library(const pipit_kernel_library* library, const DeviceContext& context,
                           pipit_error* error) {
  using Kind = DeviceContext::Kind;
  if (library == nullptr) return fail(error, PIPIT_INVALID_ARGUMENT, "a kernel library is null");
  const Kind needed = library->device != nullptr ? library->device->context : Kind::cpu;
  if (needed == context.kind() || (needed == Kind::cpu && context.kind() == Kind::onednn)) {
    return PIPIT_OK;
  }
  constexpr std::array names{"CPU", "oneDNN", "CUDA"};
  return fail(error, PIPIT_INVALID_ARGUMENT, "the ", library->name, " kernels need a ",
              names[static_cast<size_t>(needed)], " context");
}

}  // namespace

Step step_for_kernels(const fb::Program& program, int index, const Regions& regions) {
  Step step = simplified(decode_step(program, *program.steps()->Get(index), regions));
  step.is_sensitive = is_sensitive(program, index);
  return step;
}

Choice choose_kernel(const Step& step, std::span<const pipit_kernel_library* const> libraries,
                     DeviceContext& context) {
  Choice best;
  for (const pipit_kernel_library* library : libraries) {
    for (const Kernel* kernel : std::span(library->kernels, library->kernel_count)) {
      if (kernel->op != step.op) continue;
      const Offer offer = kernel->offer(step, context);
      if (offer.fit > best.offer.fit) best = {library, kernel, offer};
      if (offer.fit == Fit::preferred) return best;
    }
  }
  return best;
}

pipit_status choose_kernel(const Step& step, const fb::Step& entry,
                           const pipit_instance_options& options, Choice& choice,
                           pipit_error* error) {
  const pipit_pin* pinned = nullptr;
  for (const pipit_pin& pin : std::span(options.pins, options.pin_count)) {
    if (!works_for(entry, pin.node)) continue;
    if (pinned != nullptr && pinned->library != pin.library) {
      return fail(error, PIPIT_INVALID_ARGUMENT, "nodes \"", pinned->node, "\" and \"", pin.node,
                  "\" run as one step, so they cannot be pinned to different libraries");
    }
    pinned = &pin;
  }
  const auto libraries = pinned != nullptr ? std::span(&pinned->library, 1)
                                           : std::span(options.libraries, options.library_count);
  choice = choose_kernel(step, libraries, *options.context);
  PIPIT_TRY(options.context->take_failure(error));
  if (choice.kernel != nullptr) return PIPIT_OK;
  return fail(error, PIPIT_UNSUPPORTED, "no ", pinned != nullptr ? pinned->library->name : "listed",
              " kernel runs the ", fb::EnumNameDataType(step.output().type), " ",
              fb::EnumNameOp(step.op), " of \"", name_of(entry), "\"");
}

pipit_status check_options(const fb::Model& model, const pipit_instance_options& options,
                           pipit_error* error) {
  if (options.context == nullptr || options.libraries == nullptr || options.library_count == 0 ||
      (options.pins == nullptr && options.pin_count > 0)) {
    return fail(error, PIPIT_INVALID_ARGUMENT, "the options need a context and a kernel library");
  }
  for (const auto* library : std::span(options.libraries, options.library_count)) {
    PIPIT_TRY(check_library(library, *options.context, error));
  }
  for (const pipit_pin& pin : std::span(options.pins, options.pin_count)) {
    PIPIT_TRY(check_library(pin.library, *options.context, error));
    if (pin.node == nullptr || !has_node(model, pin.node)) {
      return fail(error, PIPIT_INVALID_ARGUMENT, "cannot pin \"",
                  pin.node != nullptr ? pin.node : "",
                  "\": no step runs a node of that name; `pipit inspect` lists them");
    }
  }
  return PIPIT_OK;
}

}  // namespace pipit

const char* pipit_kernel_library_name(const pipit_kernel_library* library) {
  return library == nullptr ? "" : library->name;
}
