#include <cmath>
#include <random>

#include "apps/cli/baseline.h"
#include "apps/cli/layer_check.h"
#include "apps/cli/run_photo.h"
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

/// Prints the start of a line of the report, and gives `passes` back.
bool print_verdict(bool passes) {
  fmt::print("{} ", passes ? "ok  " : "FAIL");
  return passes;
}

void require_same_shapes(std::span<const pipit_tensor> got,
                         std::span<const pipit_tensor> expected) {
  for (size_t index = 0; index < got.size(); ++index) {
    const Shape ours = view_of(got[index]).layout.shape,
                theirs = view_of(expected[index]).layout.shape;
    require(ours == theirs, "output \"{}\" is {} in the one, and {} in the other", got[index].name,
            ours, theirs);
  }
}

/// Two NaNs agree, but they show nothing about the compiled model.
void report_shared_nans(const pipit_tensor& expected, bool is_input_random) {
  const std::vector<double> values = real_values(expected);
  const int64_t count = std::ranges::count_if(values, [](double x) { return std::isnan(x); });
  if (count == 0) return;
  require(!is_input_random || count < std::ssize(values),
          "on random input, output \"{}\" is all NaN, so give a real input", expected.name);
  fmt::println("note: {} of the {} values of {} are NaN in the source too", count, values.size(),
               expected.name);
}

bool report_decoded(const Errors& errors, double tolerance) {
  if (!errors.boxes && errors.regrets.empty()) return true;
  if (errors.boxes && errors.boxes->expected == 0 && errors.boxes->got == 0) {
    fmt::println(
        "note: neither model finds a box in this input; give a photo to compare their boxes");
    return true;
  }
  const bool passes = print_verdict(errors.decoded() <= tolerance);
  if (errors.boxes) {
    fmt::println("decoded: it {}", errors.boxes->describe());
  } else {
    fmt::println("decoded: its classes are less likely by {:.1e}", errors.decoded());
  }
  return passes;
}

/// Compares the outputs of the run that has just ended, and says whether all of them pass.
bool report_outputs(const Session& session, const Baseline& baseline, const Comparison& comparison,
                    double tolerance, bool is_input_random) {
  const std::vector<pipit_tensor> outputs = session.outputs();
  require_same_shapes(outputs, baseline.outputs());
  Errors errors;
  comparison.add(outputs, baseline.outputs(), errors);
  bool matches = true;
  for (size_t index = 0; index < outputs.size(); ++index) {
    const pipit_tensor& output = outputs[index];
    const double error = errors.of_output(index);
    if (std::isfinite(error)) report_shared_nans(baseline.outputs()[index], is_input_random);
    matches &= print_verdict(error <= tolerance + rounding_of(output.type));
    fmt::println("{} {}: error {:.1e}", output.name,
                 std::span(output.shape.dims, output.shape.rank), error);
  }
  return report_decoded(errors, tolerance + rounding_of(outputs[0].type)) && matches;
}

/// Random colours, which the model's recipe then brings into the range that it was made for.
io::Photo random_photo() {
  constexpr int32_t side = 48;
  io::Photo photo{
      .width = side, .height = side, .pixels = std::vector<uint8_t>(size_t{3} * side * side)};
  std::ranges::generate(photo.pixels, std::mt19937(1));
  return photo;
}

void verify_selected(Session& session, const OnnxModel& source, const VerifyArguments& arguments) {
  const Baseline baseline(source, session);
  check(session.instance().reset_state());
  session.run();
  const double tolerance = arguments.tolerance.value_or(default_tolerance(session.program()));
  const bool matches = report_outputs(
      session, baseline,
      comparison_for(source, session, tolerance + rounding_of(session.outputs()[0].type)),
      tolerance, arguments.inputs.empty());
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
  std::optional<io::Photo> photo;
  if (arguments.inputs.size() == 1 && io::names_a_photo(arguments.inputs[0])) {
    photo = io::read_photo(arguments.inputs[0]);
  } else if (!arguments.inputs.empty()) {
    std::vector<io::Array> arrays;
    for (const std::string& file : arguments.inputs) arrays.push_back(io::read_npy(file));
    session.set_inputs(arrays, arguments.inputs);
    verify_selected(session, source, arguments);
    return;
  }
  if (!photo && session.inputs().size() == 1 &&
      description_of(*session.model().get()).image_recipe() != nullptr)
    photo = random_photo();
  for (const fb::Program* program : session.programs()) {
    session.select(*program);
    session.set_random_inputs();
    // In a batch, the other images stay random.
    if (photo) set_photo(session, *photo);
    verify_selected(session, source, arguments);
  }
} catch (const Problems& problems) {
  fail("cannot compare {} with {}\n{}", arguments.model, arguments.source, problems.what());
} catch (const Refusal& refusal) {
  fail("cannot compare {} with {}: {}", arguments.model, arguments.source, refusal.what());
}

}  // namespace pipit::cli
