#include "apps/io/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstring>

namespace pipit::io {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(std::string_view verb, const fs::path& path, std::string_view cause) {
  throw std::runtime_error(fmt::format("cannot {} {}: {}", verb, path.string(), cause));
}

/// 0, or the error number.
int write_and_close(int file, std::span<const std::byte> bytes) {
  int failure = 0;
  while (failure == 0 && !bytes.empty()) {
    const ssize_t written = write(file, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) failure = errno;
    bytes = bytes.subspan(std::max<ssize_t>(written, 0));
  }
  return close(file) != 0 && failure == 0 ? errno : failure;
}

}  // namespace

std::ifstream open_for_reading(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) fail("read", path, std::strerror(errno));
  if (fs::is_directory(path)) fail("read", path, std::strerror(EISDIR));
  return file;
}

std::optional<uint64_t> size_of_regular_file(const fs::path& path) {
  std::error_code failure;
  const uint64_t size = fs::file_size(path, failure);
  return failure ? std::nullopt : std::optional(size);
}

void require_within(const fs::path& path, std::string_view quantity, uint64_t value,
                    uint64_t limit) {
  if (value > limit)
    fail("read", path, fmt::format("{} is {}, and the limit is {}", quantity, value, limit));
}

std::string read_file(const fs::path& path, uint64_t max_bytes) {
  std::ifstream file = open_for_reading(path);
  const uint64_t size = size_of_regular_file(path).value_or(0);
  require_within(path, "its size in bytes", size, max_bytes);
  std::string contents;
  contents.reserve(size);
  append_up_to(file, size, contents);
  // A pipe, or a file under /proc, tells no size.
  if (file.peek() != EOF) append_up_to(file, max_bytes + 1 - size, contents);
  if (file.bad()) fail("read", path, std::strerror(errno));
  require_within(path, "its size in bytes so far", contents.size(), max_bytes);
  return contents;
}

void require_distinct(const fs::path& output, std::span<const fs::path> inputs) {
  for (const fs::path& input : inputs) {
    std::error_code missing;  // A file that does not exist is the same as no other.
    if (fs::equivalent(output, input, missing))
      fail("write", output, fmt::format("it would replace the input {}", input.string()));
  }
}

fs::path make_folder(const fs::path& path) {
  std::error_code failure;
  fs::create_directories(path, failure);
  if (failure) fail("make the folder", path, failure.message());
  return path;
}

PendingFiles::~PendingFiles() {
  std::error_code ignored;
  for (const Pending& file : files_) fs::remove(file.temporary, ignored);
}

void PendingFiles::add(const fs::path& path, std::span<const std::byte> bytes) {
  // A rename would replace a link, or a device such as /dev/null, in place of writing to it.
  const fs::path target = fs::weakly_canonical(path);
  if (fs::exists(target) && !fs::is_regular_file(target))
    fail("write", path, "it is not a regular file");
  const fs::path temporary =
      target.parent_path() / fmt::format(".pipit-{}-{}.tmp", getpid(), files_.size());
  const int file = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0) fail("write", path, std::strerror(errno));
  files_.push_back({temporary, target});
  if (const int failure = write_and_close(file, bytes)) fail("write", path, std::strerror(failure));
  if (fs::exists(target)) fs::permissions(temporary, fs::status(target).permissions());
}

void PendingFiles::commit() {
  for (const Pending& file : files_) fs::rename(file.temporary, file.target);
  files_.clear();
}

}  // namespace pipit::io
