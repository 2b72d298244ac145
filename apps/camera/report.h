// A frame's findings as text.
#pragma once

#include "apps/camera/findings.h"
#include "apps/camera/media/shot.h"

namespace pipit::camera {

/// One line.
std::string as_json(int64_t frame_number, const Shot& shot, const Findings& findings);
/// For a person to read, a line for each.
std::string as_list(const Shot& shot, const Findings& findings);

}  // namespace pipit::camera
