#pragma once

#include "apps/cli/session.h"

namespace pipit::cli {

/// The largest step of any grid that a step rounds to, or 0.
float coarsest_rounding(const Step& step);

/// Runs a CPU session that goes step by step, and gives each quantized step's own inputs to its
/// reference kernel too. Fails if the two differ by more than one step of each rounding, and else
/// returns how many it compared.
int check_quantized_layers(Session& session);

}  // namespace pipit::cli
