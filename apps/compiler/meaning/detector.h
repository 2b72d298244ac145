#pragma once

#include "apps/compiler/meaning/evidence.h"

namespace pipit::compiler {

/// Where a detector of this family has its boxes and scores, and in which form. It refuses outputs
/// that it cannot decode rightly, and adds to `notes` what it leaves undecoded.
vision::Head detector_head(fb::Decoder family, Evidence& evidence, std::vector<std::string>& notes);

}  // namespace pipit::compiler
