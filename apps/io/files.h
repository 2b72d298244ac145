#pragma once

#include <filesystem>
#include <fstream>
#include <span>
#include <string>
#include <vector>

namespace pipit::io {

/// These throw a runtime_error that names the file and the cause.
std::ifstream open_for_reading(const std::filesystem::path& path);
std::string read_file(const std::filesystem::path& path);

/// Makes `path` and its parents if they are missing, and returns it.
std::filesystem::path make_folder(const std::filesystem::path& path);

/// Files that appear together and whole, or not at all: each is written under a temporary name,
/// and commit() renames them. Until then, the files that they replace are untouched.
class PendingFiles {
 public:
  PendingFiles() = default;
  PendingFiles(const PendingFiles&) = delete;
  PendingFiles& operator=(const PendingFiles&) = delete;
  ~PendingFiles();

  void add(const std::filesystem::path& path, std::span<const std::byte> bytes);
  void commit();

 private:
  struct Pending {
    std::filesystem::path temporary;
    std::filesystem::path target;
  };
  std::vector<Pending> files_;
};

}  // namespace pipit::io
