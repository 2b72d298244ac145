// Each sample is a loop over frames that uses only the library's public API.
#pragma once

#include "apps/camera/pipeline.h"
#include "apps/cli/backend.h"
#include "apps/cli/failure.h"
#include "apps/cli/results.h"

namespace pipit::camera {

using cli::check;

inline constexpr size_t most_objects = 1000;

struct Arguments {
  std::string model, second_model;
  pipit_thresholds thresholds{};
  PipelineSettings pipeline;
  cli::RunSettings run;
};

/// A model file, and its instance on the backend's context.
struct Network {
  /// It fails unless the model is for `task`.
  Network(const std::string& path, pipit_task task, const cli::Backend& backend);

  std::string label_of(int32_t index) const { return cli::label_of(model, index); }
  Class named(const pipit_class& found) const {
    return {found.index, label_of(found.index), found.score};
  }

  Model model;
  Instance instance;
};

void classify(const Arguments& arguments);
void detect(const Arguments& arguments);
void segment(const Arguments& arguments);
void faces(const Arguments& arguments);

}  // namespace pipit::camera
