#include "apps/cli/baseline.h"
#include "apps/cli/layer_check.h"
#include "apps/compiler/onnx/problems.h"

namespace pipit::cli {
namespace {

using namespace compiler;

// Two right answers in f32 can round to neighbouring 16-bit values.
double rounding_of(pipit_type type) {
  if (type == PIPIT_F16) return 0x1p-11;
  return type == PIPIT_BF16 ? 0x1p-8 : 0;
}

/// One step's worth of rounding in an early layer grows on its way through a network, so a
/// quantized one is also checked layer by layer.
double default_tolerance(const fb::Program& program) {
  double tolerance = 1e-4;
  for (const fb::Step* entry : *program.steps()) {
    const Step step = decode_step(program, *entry);
    if (coarsest_rounding(step) > 0) return 0.2;
    if (step.may_use_bf16) tolerance = 0.05;
  }
  return tolerance;
}

/// A group hides its inner tensors, so a look at them takes an instance that runs step by step.
Session stepwise_twin(const Session& shipped, RunSettings settings) {
  settings.step_by_step = true;
  Session stepwise(shipped, settings);
  std::vector<io::Array> inputs;
  for (const pipit_tensor& input : shipped.inputs()) inputs.push_back(array_of(input));
  stepwise.set_inputs(inputs);
  return stepwise;
}

void verify_selected(Session& session, const OnnxModel& source, const VerifyArguments& arguments) {
  const Baseline baseline(source, session);
  check(session.instance().reset_state());
  session.run();
  const std::vector<double> errors = baseline.output_errors(session);
  const double tolerance = arguments.tolerance.value_or(default_tolerance(session.program()));
  bool matches = true;
  for (size_t index = 0; const pipit_tensor& output : session.outputs()) {
    const double error = errors[index++];
    const bool is_close = error <= tolerance + rounding_of(output.type);
    fmt::println("{} {} {}: error {:.1e}", is_close ? "ok  " : "FAIL", output.name,
                 std::span(output.shape.dims, output.shape.rank), error);
    matches &= is_close;
  }
  const bool has_layers = session.backend().device() == Device::cpu &&
                          std::ranges::any_of(*session.program().tensors(), &fb::Tensor::scale);
  if (matches && !has_layers) return;
  Session stepwise = stepwise_twin(session, arguments.settings);
  if (has_layers)
    fmt::println("ok   {} quantized layers are within one step", check_quantized_layers(stepwise));
  if (matches) return;
  std::string finding = baseline.find_first_difference(stepwise, tolerance);
  if (finding.empty()) finding = baseline.find_first_difference(session, tolerance);
  fail("{} differs from {}{}", arguments.model, arguments.source, finding);
}

}  // namespace

void verify(const VerifyArguments& arguments) try {
  const OnnxModel source = OnnxModel::open(arguments.source);
  Session session(open_model(arguments.model), arguments.settings);
  if (!arguments.inputs.empty()) {
    std::vector<io::Array> arrays;
    for (const std::string& file : arguments.inputs) arrays.push_back(io::read_npy(file));
    session.set_inputs(arrays, arguments.inputs);
    verify_selected(session, source, arguments);
    return;
  }
  for (const fb::Program* program : session.programs()) {
    session.select(*program);
    session.set_random_inputs();
    verify_selected(session, source, arguments);
  }
} catch (const Problems& problems) {
  fail("cannot compare {} with {}\n{}", arguments.model, arguments.source, problems.what());
} catch (const Refusal& refusal) {
  fail("cannot compare {} with {}: {}", arguments.model, arguments.source, refusal.what());
}

}  // namespace pipit::cli
