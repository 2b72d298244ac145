#pragma once

#include "apps/compiler/graph/refusal.h"
#include "apps/compiler/meaning/probe.h"
#include "apps/compiler/onnx/model.h"
#include "apps/compiler/options.h"
#include "apps/compiler/results.h"
#include "pipit/pipit.hpp"

namespace pipit::compiler {

/// Calls a check of the vision layer, and refuses the model with its message.
template <class Check, class... Arguments>
void require_ok(Check check, Arguments&&... arguments) {
  pipit_error error{};
  if (std::invoke(check, std::forward<Arguments>(arguments)..., &error) != PIPIT_OK)
    throw Refusal(error.message);
}

/// Input 0 as a batch of images. It refuses a graph that takes no images there.
vision::ImageInput image_input_of(const Graph& graph);

/// Some columns of one output, which is read as a table for the first image of the batch.
struct Columns {
  int output = 0;
  bool is_transposed = false;
  int32_t first = 0, count = 1;
};

/// What can be learnt about the outputs of an imported graph. The probe and the trial run take
/// time, so each happens when it is first needed.
class Evidence {
 public:
  /// The image recipe in `options` must be final before the trial run is asked for.
  Evidence(const Graph& graph, const OnnxModel& model, const Options& options);

  const vision::ImageInput& input() const { return input_; }
  /// Without data.
  vision::Outputs shapes() const { return shapes_.for_image(input_); }
  const Value& output(int index) const { return graph_.outputs[index].value; }
  int32_t label_count() const { return static_cast<int32_t>(options_.labels.size()); }
  std::string metadata(std::string_view key) const;
  /// Refuses the model, with what its decoder `needs` and what its outputs are.
  [[noreturn]] void refuse_shapes(const char* needs) const;

  /// The values that the graph allows, as `probe` finds them.
  Range possible(const Columns& columns);
  /// Whether the values can change with the picture at all.
  bool varies(const Columns& columns);
  /// Whether the graph adds something of each row's own to a column, such as the place of its cell.
  bool has_anchors(const Columns& columns);

  /// From a trial run on a made-up picture.
  vision::Outputs trial_outputs();
  /// The table of that run that `columns` lie in.
  vision::Table trial_table(const Columns& columns);
  /// The values in that run.
  Range seen(const Columns& columns);

  /// All of an output's elements.
  Columns whole(int output) const;

 private:
  const ProbedOutput& probed(int output);
  /// Calls `visit` with the place of each element within its output.
  void for_each(const Columns& columns, const std::function<void(ptrdiff_t)>& visit) const;

  const Graph& graph_;
  const OnnxModel& model_;
  const Options& options_;
  vision::ImageInput input_;
  Results shapes_;
  std::vector<ProbedOutput> probed_;
  std::optional<Results> trial_;
};

}  // namespace pipit::compiler
