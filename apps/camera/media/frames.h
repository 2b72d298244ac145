#pragma once

#include <string>

namespace pipit::camera {

/// Writes up to `count` evenly spaced frames of a file to standard output: for each, its width and
/// height as 32-bit integers, and then its RGB bytes.
void print_frames(const std::string& video, int count);

}  // namespace pipit::camera
