#pragma once

#include <functional>
#include <map>
#include <string>
#include <variant>

#include "apps/compiler/graph/budget.h"
#include "apps/compiler/graph/constant.h"
#include "vision/meaning.h"

namespace pipit::compiler {

/// The shapes of some inputs, by name.
using ShapeSet = std::map<std::string, Shape>;

/// Numbers as the user typed them, separated by commas, or a whole tensor.
using FixedValue = std::variant<std::string, Constant>;

struct StateLink {
  std::string output;
  std::string input;
};

/// Which part of an ONNX graph to take, and what its inputs are.
struct ImportOptions {
  ShapeSet shapes;
  std::map<std::string, FixedValue> constants;
  /// Tensors that replace the graph's outputs.
  std::vector<std::string> outputs;
  std::vector<StateLink> states;
};

/// How frames go in and results come out; pipit.fbs explains the fields.
struct VisionOptions {
  std::vector<float> mean{0}, std{1};
  fb::Fit fit = fb::Fit::stretch;
  float crop_fraction = 1;
  fb::Anchor anchor = fb::Anchor::centre;
  float fill = 0;
  bool antialias = false, bgr = false;

  fb::Decoder decoder = fb::Decoder::none;
  /// Ultralytics' families differ in their decoder, fit and filter. These say which of the three
  /// the user has left to the model's outputs and metadata.
  bool picks_yolo_family = false, picks_fit = false, picks_filter = false;
  float score_threshold = 0.5F, overlap_threshold = 0.45F;
  /// For a model of one class that comes with no labels.
  std::string lone_label;

  /// The compiler settles these two. A release from before format version 3 knows only the usual
  /// head of each family.
  std::optional<vision::Head> head;
  bool has_usual_head = true;
};

/// f16 is for the CUDA programs, and bf16 for the CPU's. With int8, CUDA gets f16.
enum class Precision { f32, f16, bf16, int8 };

/// A value for each input.
using Sample = std::vector<Constant>;

struct CalibrationOptions {
  /// For the first set of shapes. Every fourth is kept back, to measure the error on.
  std::vector<Sample> samples;
  /// The most that Errors::worst may be, for the quantized model beside the float one.
  double max_error = 0.05;
  std::function<void(std::string_view task, int done, int all)> progress = [](auto...) {};
};

struct TrainingOptions {
  /// The ONNX node of the first layer that learns. Without one, all do.
  std::string first_node;
  int batch = 16;
};

struct Options {
  /// Its shapes apply to every program.
  ImportOptions import;
  /// One program for each, on each device.
  std::vector<ShapeSet> shape_sets{{}};
  std::string version;
  std::vector<std::string> labels;
  std::optional<VisionOptions> vision;
  std::vector<Device> devices{Device::cpu, Device::cuda};
  Precision precision = Precision::f32;
  CalibrationOptions calibration;
  std::optional<TrainingOptions> training;
  /// For each set of shapes.
  FoldingLimits folding;
};

}  // namespace pipit::compiler
