#include "apps/compiler/compile.h"

#include "apps/compiler/graph/copy.h"
#include "apps/compiler/graph/refusal.h"
#include "apps/compiler/meaning/settle.h"
#include "apps/compiler/passes/passes.h"
#include "apps/compiler/plan/lower.h"
#include "apps/compiler/quantize/calibrate.h"
#include "apps/compiler/train/program.h"
#include "apps/compiler/write.h"
#include "pipit/pipit.hpp"
#include "runtime/verify.h"

namespace pipit::compiler {
namespace {

bool is_quantized(const Graph& graph) {
  return std::ranges::any_of(
      graph.nodes(), [](const auto& node) { return static_cast<bool>(node->output()->grid); });
}

/// Turns the graphs of each set of shapes into their programs.
class Lowering {
 public:
  Lowering(const Options& options, std::vector<std::string>& notes)
      : options_(options), notes_(notes) {}

  void add(Graph& graph) {
    std::optional<Schedule> for_cpu;
    const bool has_cpu = std::ranges::count(options_.devices, Device::cpu) > 0;
    if (is_quantized(graph)) {
      require(options_.precision != Precision::int8,
              "it is quantized already, so leave out --precision int8");
      hoist_rounding(graph);
      if (has_cpu) for_cpu = as_quantized(graph);
    }
    // It reads the graph before fusion hides where each part of an output comes from.
    if (has_cpu && options_.precision == Precision::int8 && !comparison_) {
      const FoldingBudget budget(unlimited_folding);
      comparison_.emplace(graph, decoding_of(graph, options_), Comparison::for_calibration);
    }
    optimize(graph);
    if (options_.training) {
      require(has_cpu && !for_cpu && options_.precision == Precision::f32 &&
                  options_.shape_sets.size() == 1 && graph.states.empty(),
              "--train takes a float model in f32, with one set of shapes, no state, and the CPU "
              "among its devices");
      schedules.push_back(add_training(graph, *options_.training));
    }
    if (comparison_) for_cpu = calibrated(graph, *comparison_);
    std::optional<Schedule> shared;
    for (const Device device : options_.devices) {
      const bool is_own = device == Device::cpu && for_cpu;
      if (!is_own && !shared) elide_copies(shared.emplace(assign_layouts(graph)));
      schedules.push_back(planned_for(device, options_.precision, is_own ? *for_cpu : *shared));
    }
  }

  std::vector<Schedule> schedules;

 private:
  static Schedule as_quantized(const Graph& graph) {
    Graph own;
    copy_graph(graph, own);
    tabulate(own);
    optimize(own);
    return laid_out_in_bytes(own);
  }

  Schedule calibrated(const Graph& graph, const Comparison& comparison) {
    // Its trials fold the weights again and again.
    const FoldingBudget budget(unlimited_folding);
    if (!recipe_) recipe_ = calibrate(graph, comparison, options_.calibration, notes_);
    return quantized_by(*recipe_, graph);
  }

  const Options& options_;
  std::vector<std::string>& notes_;
  std::optional<Comparison> comparison_;
  std::optional<Recipe> recipe_;
};

std::vector<Shape> state_shapes(const Schedule& schedule) {
  std::vector<Shape> shapes;
  for (const ScheduledPort& state : schedule.states)
    shapes.push_back(schedule.tensors[state.tensor].layout.shape);
  return shapes;
}

void check_file(std::span<const std::byte> file) {
  Model loaded;
  const Status status = loaded.load(file);
  require(status.code() != PIPIT_UNSUPPORTED, "{}", status.message());
  require(status.ok(), "the compiler wrote a file that does not load, which is a bug: {}",
          status.message());
}

}  // namespace

Compiled compile(const OnnxModel& model, Options options) {
  if (options.version.empty()) options.version = model.version();
  Compiled compiled;
  Lowering lowering(options, compiled.notes);
  std::vector<Schedule>& schedules = lowering.schedules;
  for (const ShapeSet& shapes : options.shape_sets) {
    ImportOptions import_options = options.import;
    import_options.shapes.insert(shapes.begin(), shapes.end());
    const FoldingBudget budget(options.folding);
    Graph graph;
    for (const std::string& note : import_model(model, import_options, graph).notes) {
      if (std::ranges::count(compiled.notes, note) == 0) compiled.notes.push_back(note);
    }
    graph.prune();
    if (schedules.empty()) settle_vision(graph, model, options, compiled.notes);
    require_vision_fits(graph, options);
    lowering.add(graph);
    require(options.training || state_shapes(schedules.back()) == state_shapes(schedules.front()),
            "state must have the same shape in every set of shapes");
  }
  for (const Schedule& schedule : schedules) {
    require_within("the size of its activations in bytes",
                   std::max({schedule.arena_bytes, schedule.port_bytes, schedule.state_bytes}),
                   max_region_bytes);
  }
  std::ranges::stable_sort(schedules, {}, &Schedule::device);
  compiled.file = write_model(std::move(schedules), options);
  check_file(compiled.file);
  return compiled;
}

}  // namespace pipit::compiler
