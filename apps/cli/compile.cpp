#include "apps/compiler/compile.h"

#include "apps/cli/compile_flags.h"
#include "apps/cli/describe.h"
#include "apps/cli/progress.h"
#include "apps/cli/samples.h"
#include "apps/cli/session.h"
#include "apps/compiler/onnx/problems.h"
#include "apps/io/files.h"

namespace pipit::cli {
namespace {

using namespace compiler;

Compiled compile_or_explain(const std::string& path, const Options& options) {
  try {
    return compiler::compile(OnnxModel::open(path), options);
  } catch (const Problems& problems) {
    fail("cannot compile {} ({} problem{})\n{}", path, problems.count(),
         problems.count() == 1 ? "" : "s", problems.what());
  } catch (const Refusal& refusal) {
    fail("cannot compile {}: {}", path, refusal.what());
  }
}

/// The float model turns frames into inputs.
void add_calibration(const CompileArguments& arguments, Options& options) {
  Options plain = options;
  plain.precision = Precision::f32;
  plain.devices = {Device::cpu};
  plain.shape_sets.resize(1);
  const Compiled compiled = compile_or_explain(arguments.model, plain);
  Model model;
  check(model.load(compiled.file));
  Session session(std::move(model), {.kernels = {"reference"}});
  options.calibration.samples = read_samples(arguments.calibration, session);
  options.calibration.max_error = arguments.max_error.value_or(options.calibration.max_error);
  options.calibration.progress = show_progress;
}

}  // namespace

void compile(const CompileArguments& arguments) {
  std::error_code unrelated;
  if (std::filesystem::equivalent(arguments.model, arguments.output, unrelated))
    fail("-o would overwrite the ONNX model");
  Options options = parse_options(arguments);
  if (options.precision == Precision::int8) add_calibration(arguments, options);
  const Compiled compiled = compile_or_explain(arguments.model, options);
  io::PendingFiles files;
  files.add(arguments.output, compiled.file);
  files.commit();
  for (const std::string& note : compiled.notes) fmt::println("note: {}", note);
  fmt::println("wrote {} ({})", arguments.output, describe_bytes(compiled.file.size()));
}

}  // namespace pipit::cli
