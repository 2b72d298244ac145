#pragma once

#include "apps/compiler/options.h"
#include "apps/compiler/plan/schedule.h"

namespace pipit::compiler {

/// The planned program for one step of training. The layers of the optimised `graph` that learn get
/// constants of their own, laid out as that program's state, so that saving is a plain copy.
Schedule add_training(Graph& graph, const TrainingOptions& options);

}  // namespace pipit::compiler
