#include "apps/cli/failure.h"
#include "apps/cli/program.h"
#include "apps/cli/recipe.h"
#include "apps/compiler/options.h"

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
  add_device_options(command, settings);
  add_list(
      command, "--kernels", settings.kernels, "LIST",
      "Kernel libraries, in order: simd, onednn, reference; or cuda-tiled, cudnn, cuda-plain. The "
      "last of each is always the last resort")
      ->delimiter(',');
  add_list(command, "--pin", settings.pins, "NODE=LIBRARY", "Run one ONNX node on one library");

  command.add_flag("--step-by-step", settings.step_by_step,
                   "Run no group of steps band by band, so that a profile times each step");
}

void add_vision(CLI::App& command, VisionArguments& arguments) {
  const auto add_choice = [&](const char* name, std::string& value, const Strings& choices,
                              const char* help) {
    command.add_option(name, value, help)->check(CLI::IsMember(choices));
  };
  const auto add_number = [&](const char* name, std::optional<float>& value, double low,
                              double high, const char* help) {
    command.add_option(name, value, help)->check(CLI::Range(low, high));
  };
  add_choice("--preset", arguments.preset, preset_names(),
             "A model family's image recipe and decoder, which the flags below can change");
  add_choice("--fit", arguments.fit, {"stretch", "crop", "letterbox"},
             "How a frame gets the input's size");
  add_number("--crop", arguments.crop, 0.1, 1,
             "The share of the largest central crop that is kept");
  add_choice("--anchor", arguments.anchor, {"centre", "corner"},
             "Where a letterbox has the picture");
  add_number("--fill", arguments.fill, 0, 255, "The grey around it");
  add_choice("--filter", arguments.filter, {"bilinear", "antialias"},
             "As OpenCV resizes, or as Pillow does");
  add_choice("--channels", arguments.channels, {"rgb", "bgr"},
             "Their order; an input of one channel gets grey");
  add_list(command, "--mean", arguments.mean, "NUMBERS",
           "Subtracted from pixels of 0 to 255: one number, or one for each channel")
      ->delimiter(',');
  add_list(command, "--std", arguments.std, "NUMBERS", "What pixels are then divided by")
      ->delimiter(',');
  add_choice("--decoder", arguments.decoder, decoder_names(), "What the outputs mean");
  add_number("--threshold", arguments.threshold, 0, 1, "The score that a box must pass");
  add_number("--overlap", arguments.overlap, 0, 1,
             "The intersection over union above which a box hides a worse one");
}

void add_compile(CLI::App& app) {
  auto [command, arguments] = add_command(
      app, "compile", compile, "Turn an ONNX model into a .pipit file",
      "  pipit compile resnet.onnx -o resnet.pipit --preset imagenet --labels labels.txt\n"
      "  pipit compile yolo.onnx -o yolo.pipit --shape images=1x3x640x640 --preset yolo\n"
      "  pipit compile yolo.onnx -o small.pipit --preset yolo --precision int8 --calibrate "
      "clip.mp4\n"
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
      .add_option("--precision", arguments.precision,
                  "f16 is for the CUDA program and bf16 for the CPU's; int8 needs --calibrate")
      ->check(CLI::IsMember({"f32", "f16", "bf16", "int8"}))
      ->capture_default_str();
  add_list(command, "--calibrate", arguments.calibration, "PATH",
           "Frames like those that it will see: a folder of photos, a video, or for each input a "
           ".npy file of stacked tensors");
  command
      .add_option("--max-error", arguments.max_error,
                  fmt::format("Layers stay in float until the outputs' relative RMS error is "
                              "within this; by default {}",
                              compiler::CalibrationOptions().max_error))
      ->check(CLI::NonNegativeNumber);
  CLI::Option* const training =
      command.add_option("--train", arguments.training, "Add a program that trains these layers")
          ->type_name("all|from:NODE");
  command.add_option("--batch", arguments.batch, "The pictures in a step of training")
      ->check(CLI::Range(1, 65536))
      ->capture_default_str()
      ->needs(training);
  command.add_option("--labels", arguments.labels,
                     "Class names: one a line, with or without its number, or JSON");
  command.add_option("--model-version", arguments.version,
                     "Any text, for pipit_model_version() to give");
  add_vision(*command.add_option_group("Pictures", "How frames go in and results come out"),
             arguments.vision);
}

void add_run(CLI::App& app) {
  auto [command, arguments] =
      add_command(app, "run", run, "Run a model on .npy tensors, or on a photo",
                  "  pipit run resnet.pipit photo.jpg\n"
                  "  pipit run embedder.pipit photo.jpg -o results\n"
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
                  "  pipit verify yolo.onnx yolo.pipit street.jpg");
  command.add_option("source", arguments.source, "The ONNX file")->required();
  command.add_option("model", arguments.model, "The .pipit file")->required();
  command.add_option("inputs", arguments.inputs,
                     "A photo, or .npy files; by default, seeded random input");
  command
      .add_option(
          "--tolerance", arguments.tolerance,
          "The largest relative RMS error that passes; by default 1e-4, or more for int8 and bf16")
      ->check(CLI::NonNegativeNumber);
  add_settings(command, arguments.settings);
}

void add_embed(CLI::App& app) {
  auto [command, arguments] = add_command(
      app, "embed", embed_model, "Write a model as C, with only the kernels that it needs",
      "  pipit embed digit.pipit -o generated --kernels simd --max-threads 4\n"
      "  pipit embed update.pipit --check generated");
  command.add_option("model", arguments.model, "The .pipit file")->required();
  CLI::App& action = *command.add_option_group("Action")->require_option(1);
  action.add_option("-o", arguments.output_folder, "The folder for NAME.c, NAME.h and NAME.json");
  CLI::Option* const check = action.add_option("--check", arguments.checked_folder,
                                               "Write nothing, and tell whether the model fits the "
                                               "firmware that was built from this folder");
  command.add_option("--name", arguments.name, "Of the files and symbols; by default, the model's");
  command.add_option("--kernels", arguments.kernels, "reference is small, and simd is fast")
      ->check(CLI::IsMember({"reference", "simd"}))
      ->capture_default_str()
      ->excludes(check);
  command.add_option("--max-threads", arguments.max_threads, "The most that its context will have")
      ->check(CLI::Range(1, 256))
      ->capture_default_str()
      ->excludes(check);
  command.add_option("--reserve", arguments.reserve, "More room in the block, for later models")
      ->transform(CLI::AsSizeValue(true))
      ->check(CLI::Range(uint64_t{0}, uint64_t{1} << 40))
      ->excludes(check);
}

void add_train(CLI::App& app) {
  auto [command, arguments] = add_command(
      app, "train", train_model, "Fine-tune a classifier on folders of photos",
      "  pipit compile resnet.onnx -o resnet.pipit --preset imagenet --train from:/fc/Gemm\n"
      "  pipit train resnet.pipit parts -o parts.pipit");
  command.add_option("model", arguments.model, "A .pipit file that was compiled with --train")
      ->required();
  command.add_option("data", arguments.data, "Has a folder of photos for each class")
      ->required()
      ->check(CLI::ExistingDirectory);
  command.add_option("-o", arguments.output, "The file to write")->required();
  command
      .add_option("--epochs", arguments.epochs,
                  "Passes over the photos; by default 5, or enough for 60 steps, and four times "
                  "that at a measured rate")
      ->check(CLI::Range(1, 100'000));
  command
      .add_option("--learning-rate", arguments.learning_rate,
                  "Its peak, after a short rise; by default 0.001, and a measured one if that "
                  "learns too little")
      ->check(CLI::PositiveNumber);
  command.add_flag("--new-classes", arguments.has_new_classes,
                   "Replace the last layer even if the model knows the folders' names");
  command.add_option("--threads", arguments.settings.threads, "By default, all the cores")
      ->check(CLI::Range(1, 256));
}

void define(CLI::App& app) {
  app.footer(
      "Examples:\n"
      "  pipit compile resnet.onnx -o resnet.pipit --preset imagenet --labels labels.txt\n"
      "  pipit run resnet.pipit photo.jpg\n"
      "  pipit bench resnet.pipit --profile");
  for (const auto add :
       {add_compile, add_run, add_bench, add_inspect, add_verify, add_embed, add_train})
    add(app);
}

}  // namespace
}  // namespace pipit::cli

int main(int count, char** words) {
  return pipit::cli::run_program("pipit", "Pipit compiles ONNX models and runs them.",
                                 pipit::cli::define, count, words);
}
