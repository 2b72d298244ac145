#pragma once

#include "apps/compiler/graph/graph.h"
#include "apps/compiler/options.h"

namespace pipit::compiler {

/// Gives a byte input raw pixels if the mean and std are the defaults. Refuses a mean and std with
/// which a quantized input would lose most of the picture.
void settle_normalization(const Graph& graph, VisionOptions& vision);

}  // namespace pipit::compiler
