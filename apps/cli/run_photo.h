#pragma once

#include "apps/cli/session.h"
#include "apps/io/photo.h"

namespace pipit::cli {

/// Fits it into one slot of the batch of the only input.
pipit_frame_map set_photo(Session& session, const io::Photo& photo, int slot = 0);

/// Fills the model's input from a photo by its image recipe, runs it, and prints what its decoder
/// finds.
void run_photo(Session& session, const std::string& path);

}  // namespace pipit::cli
