#pragma once

#include "apps/cli/session.h"
#include "apps/io/photo.h"

namespace pipit::cli {

/// Fits it into one slot of the batch of the only input.
pipit_frame_map set_photo(Session& session, const io::Photo& photo, int slot = 0);

/// Fills the model's input from a photo by its image recipe, runs it, and prints what its decoder
/// finds. A model without a decoder is taken for a classifier if it has the output of one. For any
/// other this fails, unless the caller `writes_tensors` afterwards.
void run_photo(Session& session, const std::string& path, bool writes_tensors);

}  // namespace pipit::cli
