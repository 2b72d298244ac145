#include <CLI/CLI.hpp>

#include <csignal>

#include "apps/cli/commands.h"

namespace pipit::cli {
namespace {

/// An option that takes one value each time it is given, so that it leaves positional arguments
/// alone.
template <class List>
CLI::Option* add_list(CLI::App& command, const std::string& name, List& list,
                      const std::string& value, const std::string& help) {
  return command.add_option(name, list, help)->allow_extra_args(false)->type_name(value);
}

/// A command that calls `action` with its arguments, which the caller binds to options.
template <class Arguments>
std::pair<CLI::App&, Arguments&> add_command(CLI::App& app, const std::string& name,
                                             void (*action)(const Arguments&),
                                             const std::string& help, const std::string& examples) {
  const auto arguments = std::make_shared<Arguments>();
  CLI::App& command =
      *app.add_subcommand(name, help)->footer([examples] { return "Examples:\n" + examples; });
  command.callback([=] { action(*arguments); });
  return {command, *arguments};
}

void add_settings(CLI::App& command, RunSettings& settings) {
  command
      .add_option("--threads", settings.threads,
                  "Threads to use; by default, all the cores that the process may use")
      ->check(CLI::Range(1, 256));
  add_list(
      command, "--kernels", settings.kernels, "LIST",
      "Kernel libraries, in order: simd, onednn, reference; or cuda-tiled, cudnn, cuda-plain. The "
      "last of each is always the last resort")
      ->delimiter(',');
  add_list(command, "--pin", settings.pins, "NODE=LIBRARY", "Run one ONNX node on one library");
  command.add_option("--device", settings.device, "cpu, cuda or cuda:N");
  command.add_flag("--step-by-step", settings.step_by_step,
                   "Run no group of steps band by band, so that a profile times each step");
  command.add_option("--plan-cache", settings.plan_cache,
                     "A file that keeps cuDNN's plans from one start to the next");
}

void add_compile(CLI::App& app) {
  auto [command, arguments] = add_command(
      app, "compile", compile, "Turn an ONNX model into a .pipit file",
      "  pipit compile resnet.onnx -o resnet.pipit --preset imagenet --labels labels.txt\n"
      "  pipit compile yolo.onnx -o yolo.pipit --shape images=1x3x640x640\n"
      "  pipit compile vad.onnx -o vad.pipit --state stateN=state --constant sr=16000");
  command.add_option("model", arguments.model, "The ONNX file")->required();
  command.add_option("-o", arguments.output, "The file to write")->required();
  add_list(command, "--shape", arguments.shapes, "NAME=1x3x224x224",
           "Fix an input's shape; repeat a name for several sets of shapes");
  add_list(command, "--constant", arguments.constants, "NAME=VALUE",
           "Fix an input to numbers, separated by commas, or to a .npy file");
  add_list(command, "--output", arguments.outputs, "TENSOR",
           "Cut the graph: these tensors become the outputs");
  add_list(command, "--state", arguments.states, "OUTPUT=INPUT",
           "Feed an output back to an input in the next run");
  add_list(command, "--devices", arguments.devices, "LIST",
           "The devices to write programs for; by default cpu,cuda")
      ->delimiter(',')
      ->check(CLI::IsMember({"cpu", "cuda"}));
  command
      .add_option("--precision", arguments.precision, "Of the CUDA program: f16 uses tensor cores")
      ->check(CLI::IsMember({"f32", "f16"}))
      ->capture_default_str();
  command.add_option("--labels", arguments.labels, "A text file with one class name a line");
  command.add_option("--preset", arguments.preset, "A ready image recipe")
      ->check(CLI::IsMember({"imagenet"}));
  command
      .add_option("--mean", arguments.mean,
                  "Subtracted from pixels of 0 to 255: one number, or R,G,B")
      ->delimiter(',')
      ->expected(1, 3)
      ->allow_extra_args(false);
  command
      .add_option("--std", arguments.std, "What pixels are then divided by: one number, or R,G,B")
      ->delimiter(',')
      ->expected(1, 3)
      ->allow_extra_args(false);
}

void add_run(CLI::App& app) {
  auto [command, arguments] =
      add_command(app, "run", run, "Run a model on .npy tensors, or classify a photo",
                  "  pipit run resnet.pipit photo.jpg\n"
                  "  pipit run yolo.pipit images.npy -o results --threads 2");
  command.add_option("model", arguments.model, "The .pipit file")->required();
  command.add_option("inputs", arguments.inputs,
                     ".npy files in the ONNX graph's order, or one photo");
  command.add_option("-o", arguments.output_folder,
                     "The folder for output_0.npy, output_1.npy ...");
  add_settings(command, arguments.settings);
}

void add_bench(CLI::App& app) {
  auto [command, arguments] = add_command(app, "bench", bench, "Time whole runs, after a warm-up",
                                          "  pipit bench resnet.pipit --threads 1 --profile\n"
                                          "  pipit bench resnet.pipit --runs 500 --json");
  command.add_option("model", arguments.model, "The .pipit file")->required();
  command.add_option("--runs", arguments.runs, "Runs to time; by default, a second's worth")
      ->check(CLI::Range(1, 100'000'000));
  command
      .add_option(
          "--streams", arguments.streams,
          "Instances that run at once, each with --threads of its own, on one copy of the weights")
      ->check(CLI::Range(1, 256));
  command
      .add_option("--fps", arguments.frames_per_second,
                  "Start runs at this rate, as a camera would")
      ->check(CLI::Range(0.1, 1e6));
  command.add_flag("--json", arguments.json, "Print one JSON object");
  command.add_flag("--profile", arguments.profile, "List each step's kernel, time and GFLOP/s");
  command.add_flag("--io-on-device", arguments.is_io_on_device,
                   "Leave inputs and outputs on the GPU between runs");
  add_settings(command, arguments.settings);
}

void add_inspect(CLI::App& app) {
  auto [command, arguments] =
      add_command(app, "inspect", inspect, "Show a model's inputs, outputs, schedule and memory",
                  "  pipit inspect resnet.pipit\n  pipit inspect resnet.pipit --cuda-device "
                  "toolchains/gpus/sm87.json");
  command.add_option(
      "--cuda-device", arguments.cuda_device,
      "Plan the CUDA program for the GPU that this JSON file describes, without one");
  command.add_option("model", arguments.model, "The .pipit file")->required();
  add_settings(command, arguments.settings);
}

void add_verify(CLI::App& app) {
  auto [command, arguments] =
      add_command(app, "verify", verify, "Compare a compiled model with its unfused ONNX graph",
                  "  pipit verify resnet.onnx resnet.pipit\n"
                  "  pipit verify yolo.onnx yolo.pipit images.npy");
  command.add_option("source", arguments.source, "The ONNX file")->required();
  command.add_option("model", arguments.model, "The .pipit file")->required();
  command.add_option("inputs", arguments.inputs, ".npy files; by default, seeded random input");
  command
      .add_option("--tolerance", arguments.tolerance, "The largest relative RMS error that passes")
      ->capture_default_str()
      ->check(CLI::NonNegativeNumber);
  add_settings(command, arguments.settings);
}

int parse_and_run(int count, char** words) {
  CLI::App app("Pipit compiles ONNX models and runs them.", "pipit");
  app.require_subcommand(1);
  app.get_formatter()->enable_footer_formatting(false);
  app.set_version_flag("--version", PIPIT_VERSION);
  app.footer(
      "Examples:\n"
      "  pipit compile resnet.onnx -o resnet.pipit --preset imagenet --labels labels.txt\n"
      "  pipit run resnet.pipit photo.jpg\n"
      "  pipit bench resnet.pipit --profile");
  for (const auto add : {add_compile, add_run, add_bench, add_inspect, add_verify}) add(app);
  try {
    app.parse(count, words);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& problem) {
    throw std::runtime_error(std::string(problem.what()) + "; see --help");
  }
  return 0;
}

}  // namespace
}  // namespace pipit::cli

int main(int count, char** words) {
  // A write past the file size limit then fails like any other, and is cleaned up.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return pipit::cli::parse_and_run(count, words);
  } catch (const std::bad_alloc&) {
    std::fputs("pipit: out of memory\n", stderr);
  } catch (const std::exception& failure) {
    std::fflush(stdout);
    std::fprintf(stderr, "pipit: %s\n", failure.what());
  }
  return 1;
}
