#pragma once

#include "apps/cli/commands.h"
#include "apps/compiler/options.h"

namespace pipit::cli {

Strings preset_names();
Strings decoder_names();

/// The preset, changed by the other flags. Nothing if there is no flag about pictures.
std::optional<compiler::VisionOptions> parse_vision(const VisionArguments& arguments);

}  // namespace pipit::cli
