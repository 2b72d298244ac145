#pragma once

#include <filesystem>
#include <fstream>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace pipit::io {

/// For files that have no tighter limit.
inline constexpr uint64_t max_file_bytes = uint64_t{1} << 30;

/// Nothing for a pipe, a device or a file that is missing.
std::optional<uint64_t> size_of_regular_file(const std::filesystem::path& path);

/// These throw a runtime_error that names the file and the cause.
std::ifstream open_for_reading(const std::filesystem::path& path);
std::string read_file(const std::filesystem::path& path, uint64_t max_bytes = max_file_bytes);
void require_within(const std::filesystem::path& path, std::string_view quantity, uint64_t value,
                    uint64_t limit);

/// Appends up to `count` bytes of `file`, and takes memory only for those that come.
template <class Bytes>
void append_up_to(std::istream& file, uint64_t count, Bytes& bytes) {
  constexpr uint64_t chunk = 1 << 16;
  for (; count > 0 && file; count -= file.gcount()) {
    const size_t start = bytes.size();
    bytes.resize(start + std::min(count, chunk));
    file.read(reinterpret_cast<char*>(&bytes[start]), bytes.size() - start);
    bytes.resize(start + file.gcount());
  }
}

/// Throws if writing `output` would replace one of `inputs`: if they are the same file, by name
/// or through a symbolic or a hard link.
void require_distinct(const std::filesystem::path& output,
                      std::span<const std::filesystem::path> inputs);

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
