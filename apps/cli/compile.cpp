#include "apps/compiler/compile.h"

#include "apps/cli/compile_flags.h"
#include "apps/cli/describe.h"
#include "apps/cli/progress.h"
#include "apps/cli/samples.h"
#include "apps/cli/session.h"
#include "apps/compiler/onnx/problems.h"
#include "apps/io/files.h"
#include "apps/io/labels.h"

namespace pipit::cli {
namespace {

using namespace compiler;

/// The float model turns frames into inputs.
void add_calibration(const CompileArguments& arguments, const OnnxModel& source, Options& options) {
  Options plain = options;
  plain.precision = Precision::f32;
  plain.devices = {Device::cpu};
  plain.shape_sets.resize(1);
  const Compiled compiled = compiler::compile(source, plain);
  Model model;
  check(model.load(compiled.file));
  Session session(std::move(model), {.kernels = {"reference"}});
  options.calibration.samples = read_samples(arguments.calibration, session);
  options.calibration.max_error = arguments.max_error.value_or(options.calibration.max_error);
  options.calibration.progress = show_progress;
}

/// Whether the compiled model is known to have as many classes as it has labels.
bool confirms_label_count(const Compiled& compiled) {
  Model model;
  check(model.load(compiled.file));
  const fb::Model& description = description_of(*model.get());
  // The compiler has checked the count for every decoder, unless that reads a class's number.
  if (description.head() != nullptr && description.head()->has_class_column()) return false;
  if (description.decoder() != fb::Decoder::none) return true;
  const fb::Program& program = *description.programs()->Get(0);
  const Tensor scores = decode_tensor(program, program.outputs()->Get(0)->tensor());
  return std::ranges::count(shape_of(scores), static_cast<int64_t>(model.label_count())) > 0;
}

Compiled compile_model(const CompileArguments& arguments) {
  Options options = parse_options(arguments);
  io::Labels labels;
  if (!arguments.labels.empty())
    labels = io::read_labels(arguments.labels, arguments.vision.decoder == "text");
  options.labels = labels.names;
  const OnnxModel source = OnnxModel::open(arguments.model);
  protect_samples(arguments.calibration);
  io::require_writable(arguments.output);

  if (options.precision == Precision::int8) add_calibration(arguments, source, options);
  Compiled compiled = compiler::compile(source, options);
  if (!labels.doubt.empty() && !confirms_label_count(compiled))
    fail("cannot tell which class each label of {} names: {}", arguments.labels, labels.doubt);
  return compiled;
}

Compiled compile_or_explain(const CompileArguments& arguments) {
  try {
    return compile_model(arguments);
  } catch (const Problems& problems) {
    fail("cannot compile {} ({} problem{})\n{}", arguments.model, problems.count(),
         problems.count() == 1 ? "" : "s", problems.what());
  } catch (const Refusal& refusal) {
    fail("cannot compile {}: {}", arguments.model, refusal.what());
  }
}

}  // namespace

void compile(const CompileArguments& arguments) {
  const Compiled compiled = compile_or_explain(arguments);
  io::PendingFiles files;
  files.add(arguments.output, compiled.file);
  for (const std::string& note : compiled.notes) fmt::println("note: {}", note);
  fmt::println("wrote {} ({})", arguments.output, describe_bytes(compiled.file.size()));
  io::flush_standard_output();
  files.commit();
}

}  // namespace pipit::cli
