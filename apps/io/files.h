#pragma once

#include <filesystem>
#include <fstream>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace pipit::io {

/// For files that have no tighter limit.
inline constexpr uint64_t max_file_bytes = uint64_t{1} << 30;

/// Nothing for a pipe, a device or a file that is missing.
std::optional<uint64_t> size_of_regular_file(const std::filesystem::path& path);

/// Makes `path` an input of this process, which PendingFiles then refuses to replace under any
/// name. open_for_reading and read_file call it, so it is needed only for a file that is read in
/// another way, later, or not at all. Any thread may call it.
void protect_input(const std::filesystem::path& path);

/// Throws if `path` is a URL and no file. The message leaves it out, since it may hold a password.
void refuse_address(const std::filesystem::path& path);

/// These throw a runtime_error that names the file and the cause.
std::ifstream open_for_reading(const std::filesystem::path& path);
std::string read_file(const std::filesystem::path& path, uint64_t max_bytes = max_file_bytes);
/// Reads a file that is about to be rewritten, such as a cache, without making it an input.
std::string read_earlier_output(const std::filesystem::path& path);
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

/// Throws if writing `path` would replace an input of this process: if they are the same file, by
/// name or through a symbolic or a hard link.
void require_no_input(const std::filesystem::path& path);

/// Makes `path` and its parents if they are missing, and returns it.
std::filesystem::path make_folder(const std::filesystem::path& path);

/// Throws what PendingFiles would, so that a command fails before its long work and not after it.
/// Call it once all inputs are protected.
void require_writable(const std::filesystem::path& path);

/// Throws if anything that was printed could not be written. That fails a command, so call it
/// after the last print and before PendingFiles::commit, while the failure still changes no file.
void flush_standard_output();

/// Files that appear together and whole, or not at all. Until commit(), the files that they replace
/// are untouched, and they themselves have no names, so even SIGKILL leaves nothing behind. On a
/// file system without unnamed files they have hidden names, and SIGINT, SIGTERM, SIGHUP, SIGQUIT
/// and SIGPIPE wait until those are gone.
class PendingFiles {
 public:
  PendingFiles();
  PendingFiles(const PendingFiles&) = delete;
  PendingFiles& operator=(const PendingFiles&) = delete;
  ~PendingFiles();

  /// Throws if `path` is an input of this process, or leads to a file that was added before.
  void add(const std::filesystem::path& path, std::span<const std::byte> bytes);
  /// When it returns, the files survive a loss of power.
  void commit();

 private:
  class File;
  /// By the path that each will have, with links resolved.
  std::map<std::filesystem::path, std::unique_ptr<File>> files_;
};

}  // namespace pipit::io
