#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string_view>

namespace pipit::test {

/// Writes a file into a folder of the process's own, which goes when the process ends.
inline std::filesystem::path scratch_file(std::string_view name, std::string_view contents) {
  static const struct Folder {
    std::string path = std::filesystem::temp_directory_path() / "pipit-fuzz-XXXXXX";

    Folder() {
      if (mkdtemp(path.data()) == nullptr) std::abort();
    }
    Folder(const Folder&) = delete;
    Folder& operator=(const Folder&) = delete;
    ~Folder() {
      std::error_code ignored;
      std::filesystem::remove_all(path, ignored);
    }
  } folder;
  auto path = std::filesystem::path(folder.path) / name;
  // Truncating it would make some file systems write it out.
  std::filesystem::remove(path);
  std::ofstream(path, std::ios::binary) << contents;
  return path;
}

}  // namespace pipit::test
