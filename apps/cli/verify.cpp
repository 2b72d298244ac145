#include "apps/cli/baseline.h"
#include "apps/compiler/onnx/problems.h"

namespace pipit::cli {
namespace {

using namespace compiler;

// Two right answers in f32 can round to neighbouring 16-bit values.
double rounding_of(pipit_type type) {
  if (type == PIPIT_F16) return 0x1p-11;
  return type == PIPIT_BF16 ? 0x1p-8 : 0;
}

/// A group hides its inner tensors, so the search starts on an instance that runs step by step.
std::string locate_difference(const Session& shipped, const Baseline& baseline,
                              const VerifyArguments& arguments) {
  RunSettings settings = arguments.settings;
  settings.step_by_step = true;
  Session stepwise(shipped, settings);
  std::vector<io::Array> inputs;
  for (const pipit_tensor& input : shipped.inputs()) inputs.push_back(array_of(input));
  stepwise.set_inputs(inputs);
  return baseline.find_first_difference(stepwise, arguments.tolerance);
}

void verify_selected(Session& session, const OnnxModel& source, const VerifyArguments& arguments) {
  const Baseline baseline(source, session);
  check(session.instance().reset_state());
  session.run();
  const std::vector<double> errors = baseline.output_errors(session);
  bool matches = true;
  for (size_t index = 0; const pipit_tensor& output : session.outputs()) {
    const double error = errors[index++];
    const bool is_close = error <= arguments.tolerance + rounding_of(output.type);
    fmt::println("{} {} {}: error {:.1e}", is_close ? "ok  " : "FAIL", output.name,
                 std::span(output.shape.dims, output.shape.rank), error);
    matches &= is_close;
  }
  if (matches) return;
  std::string finding = locate_difference(session, baseline, arguments);
  if (finding.empty()) finding = baseline.find_first_difference(session, arguments.tolerance);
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
