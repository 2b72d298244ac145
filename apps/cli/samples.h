#pragma once

#include "apps/cli/session.h"
#include "apps/compiler/options.h"

namespace pipit::cli {

/// Inputs for the session's model, spread evenly over folders of photos, photos and videos; or over
/// one .npy file for each input, with tensors stacked along a new first axis or along the batch.
std::vector<compiler::Sample> read_samples(const Strings& paths, Session& session);

}  // namespace pipit::cli
