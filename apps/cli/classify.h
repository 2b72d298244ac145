#pragma once

#include "apps/cli/session.h"

namespace pipit::cli {

/// Fills the model's input from a photo by its image recipe, runs it, and prints the top classes.
void classify(Session& session, const std::string& photo);

}  // namespace pipit::cli
