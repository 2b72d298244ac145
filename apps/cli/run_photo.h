#pragma once

#include "apps/cli/session.h"

namespace pipit::cli {

/// Fills the model's input from a photo by its image recipe, runs it, and prints what its decoder
/// finds.
void run_photo(Session& session, const std::string& path);

}  // namespace pipit::cli
