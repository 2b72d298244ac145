#include "apps/compiler/compile.h"

#include "apps/compiler/graph/refusal.h"
#include "apps/compiler/passes/passes.h"
#include "apps/compiler/write.h"
#include "pipit/pipit.hpp"

namespace pipit::compiler {
namespace {

Schedule planned_for(Device device, Precision precision, Schedule schedule) {
  schedule.device = device;
  if (device == Device::cuda && precision == Precision::f16) use_half_precision(schedule);
  if (device == Device::cpu) form_groups(schedule);
  work_in_place(schedule);
  plan_arena(schedule);
  return schedule;
}

std::vector<Shape> state_shapes(const Schedule& schedule) {
  std::vector<Shape> shapes;
  for (const ScheduledPort& state : schedule.states)
    shapes.push_back(schedule.tensors[state.tensor].layout.shape);
  return shapes;
}

}  // namespace

Compiled compile(const OnnxModel& model, const Options& options) {
  Compiled compiled;
  std::vector<Schedule> schedules;
  for (const ShapeSet& shapes : options.shape_sets) {
    ImportOptions import_options = options.import;
    import_options.shapes.insert(shapes.begin(), shapes.end());
    Graph graph;
    for (const std::string& note : import_model(model, import_options, graph).notes) {
      if (std::ranges::count(compiled.notes, note) == 0) compiled.notes.push_back(note);
    }
    graph.prune();
    optimize(graph);
    Schedule schedule = assign_layouts(graph);
    elide_copies(schedule);
    for (const Device device : options.devices)
      schedules.push_back(planned_for(device, options.precision, schedule));
    require(state_shapes(schedules.back()) == state_shapes(schedules.front()),
            "state must have the same shape in every set of shapes");
  }
  std::ranges::stable_sort(schedules, {}, &Schedule::device);
  compiled.file = write_model(std::move(schedules), options);

  const Status status = Model().load(compiled.file);
  require(status.ok(), "the compiler wrote a file that does not load, which is a bug: {}",
          status.message());
  return compiled;
}

}  // namespace pipit::compiler
