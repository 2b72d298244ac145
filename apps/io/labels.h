#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace pipit::io {

bool is_utf8(std::string_view text);

struct Labels {
  /// By class. One that the file leaves out is named like "class 11".
  std::vector<std::string> names;
  /// Some files can be read in two ways, which give different numbers of names: numbers that start
  /// at 1 may leave out class 0, for one. This then says what is in doubt and how to settle it, and
  /// `names` is right only for a model that is known to have that many classes.
  std::string doubt;
};

/// Reads UTF-8 text in one of these forms, and refuses others that it knows, such as YAML, by name:
/// - One name a line. Space around a name and blank lines after the last are dropped.
/// - A class's number and its name on each line, in any order, perhaps under a header.
/// - JSON: a list of names, a map between numbers and names, or an object that holds one.
///
/// A dictionary of characters takes no numbers, and a line of one space is a character too.
Labels read_labels(const std::filesystem::path& path, bool is_dictionary);

}  // namespace pipit::io
