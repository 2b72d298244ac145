// What the command line can do. A command prints its result, and throws to report a failure.
#pragma once

#include <string>
#include <vector>

namespace pipit::cli {

using Strings = std::vector<std::string>;

struct CompileArguments {
  std::string model;
  std::string output;
  Strings shapes, constants, outputs, states;
  std::string labels;
  std::string preset;
  std::vector<float> mean, std;
};

/// Where and how a model runs.
struct RunSettings {
  int threads = 0;
  Strings kernels;
  Strings pins;
  std::string device = "cpu";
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
  bool json = false;
  bool profile = false;
  RunSettings settings;
};

struct InspectArguments {
  std::string model;
  RunSettings settings;
};

struct VerifyArguments {
  std::string source;
  std::string model;
  Strings inputs;
  double tolerance = 1e-4;
  RunSettings settings;
};

void compile(const CompileArguments& arguments);
void run(const RunArguments& arguments);
void bench(const BenchArguments& arguments);
void inspect(const InspectArguments& arguments);
void verify(const VerifyArguments& arguments);

}  // namespace pipit::cli
