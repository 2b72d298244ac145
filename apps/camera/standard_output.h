#pragma once

#include <string_view>

namespace pipit::camera {

/// Call it before any file is opened. If the program was started with a standard stream closed,
/// the next file would take its number, and the results or messages would go into a recording.
void reserve_standard_streams();

/// Writes to standard output at once, and throws if that fails. It gives false, having written
/// nothing, if an interrupt comes while the reader takes no more.
bool print(std::string_view text);

}  // namespace pipit::camera
