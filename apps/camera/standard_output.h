#pragma once

#include <string_view>

namespace pipit::camera {

/// Writes to standard output at once, and throws if that fails. It gives false, having written
/// nothing, if an interrupt comes while the reader takes no more.
bool print(std::string_view text);

}  // namespace pipit::camera
