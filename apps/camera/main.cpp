#include <CLI/CLI.hpp>

#include "apps/camera/media/address.h"
#include "apps/camera/media/frames.h"
#include "apps/camera/samples/samples.h"
#include "apps/cli/program.h"

namespace pipit::camera {
namespace {

struct Sample {
  const char* name;
  void (*run)(const Arguments&);
  const char* help;
  const char* example;
};

constexpr std::array samples{
    Sample{"classify", classify, "Name what each frame shows", "resnet.pipit photos -o labelled"},
    Sample{"detect", detect, "Find objects", "yolo.pipit /dev/video0 -o seen.mp4"},
    Sample{"segment", segment, "Give each pixel a class", "deeplab.pipit cat.png -o mask.png"},
    Sample{"faces", faces, "Find faces, and classify each with a second model",
           "yunet.pipit emotion.pipit rtsp://camera/stream --json"}};

std::string example_of(const Sample& sample) {
  return fmt::format("\n  pipit-camera {} {}", sample.name, sample.example);
}

void add_options(CLI::App& command, const Sample& sample, Arguments& arguments) {
  PipelineSettings& pipeline = arguments.pipeline;
  command.add_option("model", arguments.model, "The .pipit file")->required();
  if (sample.run == faces)
    command.add_option("classifier", arguments.second_model, "The .pipit file for each face")
        ->required();
  command
      .add_option("source", pipeline.capture.source,
                  "A V4L2 device, an RTSP or UDP address, a video, a photo or a folder of photos")
      ->required();
  command.add_option("-o", pipeline.output,
                     "Where to draw the results: a photo, a folder, a video or an address");
  command.add_flag("--json", pipeline.prints_json, "Print a line of JSON for each frame");
  command.add_option("--frames", pipeline.most_frames, "Stop after this many")
      ->check(CLI::PositiveNumber);
  if (sample.run == detect || sample.run == faces) {
    command
        .add_option("--threshold", arguments.thresholds.score,
                    "The score that a box must pass, in place of the model's own")
        ->check(CLI::Range(1e-6, 1.0));
    command
        .add_option("--overlap", arguments.thresholds.overlap,
                    "The intersection over union above which a box hides a worse one")
        ->check(CLI::Range(1e-6, 1.0));
  }
  command.add_option("--size", pipeline.capture.size,
                     "The size to ask of a device, such as 1280x720");
  command
      .add_option("--reconnect", pipeline.capture.reconnect_seconds,
                  "Seconds to keep trying a live source that is not up, or was lost; inf for ever")
      ->check(CLI::Range(0.0, HUGE_VAL))
      ->capture_default_str();
  cli::add_device_options(command, arguments.run);
  // A URL in any other place is a mistake, and the message about it would quote its password.
  for (CLI::Option* option : command.get_options()) {
    if (!option->check_name("source") && !option->check_name("-o"))
      option->transform(without_password);
  }
}

/// The parser's own message for a word too many would quote a password too.
void refuse_extras(const CLI::App& app) {
  if (const std::vector<std::string> extras = app.remaining(true); !extras.empty())
    throw CLI::ExtrasError({without_password(extras.front())});
}

void run_sample(const Sample& sample, Arguments& arguments) {
  arguments.pipeline.inputs = {arguments.model, arguments.second_model, arguments.run.plan_cache};
  sample.run(arguments);
}

void define(CLI::App& app) {
  app.allow_extras();
  std::string examples = "Examples:";
  for (const Sample& sample : samples) {
    const auto arguments = std::make_shared<Arguments>();
    CLI::App& command =
        *app.add_subcommand(sample.name, sample.help)->footer("Examples:" + example_of(sample));
    command.callback([&app, &sample, arguments] {
      refuse_extras(app);
      run_sample(sample, *arguments);
    });
    add_options(command, sample, *arguments);
    examples += example_of(sample);
  }
  app.footer(examples);

  // For `pipit compile --calibrate`, which has no decoder of its own.
  const auto source = std::make_shared<std::pair<std::string, int>>();
  CLI::App& frames = *app.add_subcommand("frames")->group("");
  frames.add_option("video", source->first)->required();
  frames.add_option("count", source->second)->required()->check(CLI::PositiveNumber);
  frames.callback([source] { print_frames(source->first, source->second); });
}

}  // namespace
}  // namespace pipit::camera

int main(int count, char** words) {
  return pipit::cli::run_program("pipit-camera",
                                 "Runs a compiled model on a camera, a stream, a video or photos.",
                                 pipit::camera::define, count, words);
}
