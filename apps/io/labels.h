#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace pipit::io {

bool is_utf8(std::string_view text);

/// One label a line, in UTF-8. Space around a label and blank lines after the last are dropped. In
/// a dictionary of characters, a line of one space is a label too.
std::vector<std::string> read_labels(const std::filesystem::path& path, bool is_dictionary);

}  // namespace pipit::io
