// Settles how frames go into a model and what its outputs mean, so that no decoder has to guess.
#pragma once

#include "apps/compiler/compare/decoded.h"
#include "apps/compiler/graph/graph.h"
#include "apps/compiler/onnx/model.h"
#include "apps/compiler/options.h"

namespace pipit::compiler {

/// Fills in the labels and the vision options that the user left to the model, from its imported
/// graph, its metadata and a trial run. It refuses a model that would be decoded wrongly.
void settle_vision(const Graph& graph, const OnnxModel& model, Options& options,
                   std::vector<std::string>& notes);

/// Refuses a graph that the settled options do not suit, as one for other shapes may be.
void require_vision_fits(const Graph& graph, const Options& options);

/// Nothing unless the settled options name a decoder.
std::optional<Decoding> decoding_of(const Graph& graph, const Options& options);

}  // namespace pipit::compiler
