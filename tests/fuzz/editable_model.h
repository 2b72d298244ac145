// A .pipit file as plain structs, so that a test can damage one field and write the file again.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "schema/step.h"

namespace pipit::test {

struct EditableStep : Step {
  int32_t twin_program = -1, twin_step = -1;
};

struct EditablePort {
  std::string name;
  Tensor tensor;
  fb::Quantization quantization;
};

struct EditableProgram {
  Device device = Device::cpu;
  std::vector<EditableStep> steps;
  std::vector<fb::Group> groups;
  std::vector<EditablePort> inputs, outputs;
  std::vector<fb::Parameter> parameters;
  uint64_t arena_bytes = 0, port_bytes = 0, trained_bytes = 0;

  template <class Visit>
  void for_each_tensor(const Visit& visit) {
    for (Step& step : steps) pipit::for_each_tensor(step, visit);
    for (auto* ports : {&inputs, &outputs}) {
      for (EditablePort& port : *ports) visit(port.tensor);
    }
  }
};

struct EditableRecipe {
  std::vector<float> mean, std;
  fb::Fit fit = fb::Fit::stretch;
  float crop_fraction = 1;
  fb::Anchor anchor = fb::Anchor::centre;
  float fill = 0;
  bool antialias = false, bgr = false;
};

/// Puts a header before the finished description, and the constants after it.
std::vector<std::byte> file_of(const flatbuffers::FlatBufferBuilder& builder,
                               std::span<const std::byte> constants);

/// It leaves out what only names things for people.
struct EditableModel {
  EditableModel() = default;
  /// `file` is one that loads.
  explicit EditableModel(std::span<const std::byte> file);

  /// With the right sizes and checksum, whatever the rest says.
  std::vector<std::byte> file() const;

  std::vector<EditableProgram> programs;
  std::vector<std::byte> constants;
  uint64_t state_bytes = 0;
  std::vector<std::string> labels;
  std::optional<EditableRecipe> recipe;
  fb::Decoder decoder = fb::Decoder::none;
  std::optional<fb::Head> head;
  float score_threshold = 0, overlap_threshold = 0;
};

}  // namespace pipit::test
