// What the command line can do. A command prints its result, and throws to report a failure.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace pipit::cli {

using Strings = std::vector<std::string>;

/// Each is empty unless its flag is given.
struct VisionArguments {
  std::string preset, fit, anchor, filter, channels, decoder;
  std::vector<float> mean, std;
  std::optional<float> crop, fill, threshold, overlap;

  bool operator==(const VisionArguments&) const = default;
};

struct CompileArguments {
  std::string model;
  std::string output;
  Strings shapes, constants, outputs, states;
  std::string labels, version;
  VisionArguments vision;
  Strings devices{"cpu", "cuda"};
  std::string precision = "f32";
  std::string training;
  int batch = 16;
  Strings calibration;
  std::optional<double> max_error;
};

/// Where and how a model runs.
struct RunSettings {
  int threads = 0;
  Strings kernels;
  Strings pins;
  std::string device = "cpu";
  /// A file of cuDNN's plans, which is read if it exists and rewritten if there are new ones.
  std::string plan_cache;
  bool step_by_step = false;
};

struct RunArguments {
  std::string model;
  Strings inputs;
  std::string output_folder;
  RunSettings settings;
};

struct BenchArguments {
  std::string model;
  /// 0 runs for about a second.
  int runs = 0;
  int streams = 1;
  /// 0 starts each run when the one before it ends.
  double frames_per_second = 0;
  bool json = false;
  bool profile = false;
  bool is_io_on_device = false;
  RunSettings settings;
};

struct InspectArguments {
  std::string model;
  std::string cuda_device;
  RunSettings settings;
};

struct VerifyArguments {
  std::string source;
  std::string model;
  Strings inputs;
  std::optional<double> tolerance;
  RunSettings settings;
};

struct EmbedArguments {
  std::string model;
  /// Exactly one of the two folders is given.
  std::string output_folder, checked_folder;
  /// By default, that of the model's file.
  std::string name;
  std::string kernels = "reference";
  int max_threads = 1;
  uint64_t reserve = 0;
};

struct TrainArguments {
  std::string model, data, output;
  /// Each is chosen from the model and the data unless it is given.
  std::optional<int> epochs;
  std::optional<float> learning_rate;
  bool has_new_classes = false;
  RunSettings settings;
};

void compile(const CompileArguments& arguments);
void run(const RunArguments& arguments);
void bench(const BenchArguments& arguments);
void inspect(const InspectArguments& arguments);
void verify(const VerifyArguments& arguments);
void train_model(const TrainArguments& arguments);
void embed_model(const EmbedArguments& arguments);

}  // namespace pipit::cli
