#pragma once

#include "apps/cli/session.h"
#include "apps/compiler/options.h"
#include "apps/io/photo.h"

namespace pipit::cli {

/// For one photo among many: if it cannot be read, this prints a note that names it.
std::optional<io::Photo> read_or_pass_over(const std::filesystem::path& photo);

/// Protects all the files that read_samples chooses from: see io::protect_input.
void protect_samples(const Strings& paths);

/// Inputs for the session's model, spread evenly over folders of photos, photos and videos; or over
/// one .npy file for each input, with tensors stacked along a new first axis or along the batch.
std::vector<compiler::Sample> read_samples(const Strings& paths, Session& session);

}  // namespace pipit::cli
