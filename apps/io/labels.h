#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace pipit::io {

/// One label a line, in UTF-8. Space around a label and blank lines after the last are dropped.
std::vector<std::string> read_labels(const std::filesystem::path& path);

}  // namespace pipit::io
