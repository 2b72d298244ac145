#pragma once

#include <string>

namespace pipit::camera {

/// Writes up to `count` evenly spaced frames of a file to standard output: for each, the width,
/// height and format of an io::Photo as 32-bit integers, and then its pixels.
void print_frames(const std::string& video, int count);

}  // namespace pipit::camera
