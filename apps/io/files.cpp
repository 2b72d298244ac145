#include "apps/io/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <random>
#include <set>
#include <system_error>
#include <utility>

namespace pipit::io {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(std::string_view verb, const fs::path& path, std::string_view cause) {
  throw std::runtime_error(fmt::format("cannot {} {}: {}", verb, path.string(), cause));
}

/// The files that this process reads.
class Inputs {
 public:
  static Inputs& of_process() {
    static Inputs inputs;
    return inputs;
  }

  void add(const fs::path& path) {
    const std::scoped_lock lock(mutex_);
    if (const auto inode = inode_of(path)) paths_[*inode] = path;
  }

  /// The name under which the file at `path` is an input, if it is one.
  std::optional<fs::path> find(const fs::path& path) {
    const std::scoped_lock lock(mutex_);
    const auto inode = inode_of(path);
    const auto found = inode ? paths_.find(*inode) : paths_.end();
    // The inode of an input that has been deleted may belong to another file by now.
    if (found == paths_.end() || inode_of(found->second) != inode) return std::nullopt;
    return found->second;
  }

 private:
  using Inode = std::pair<dev_t, ino_t>;

  static std::optional<Inode> inode_of(const fs::path& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) return std::nullopt;
    return Inode{status.st_dev, status.st_ino};
  }

  std::mutex mutex_;
  std::map<Inode, fs::path> paths_;
};

/// While any of these lives, a signal that asks the process to end is noted, and it is raised again
/// after the last. A signal mask would not do, because another thread could take the signal.
class DeferredSignals {
 public:
  DeferredSignals() {
    const std::scoped_lock lock(mutex);
    if (holders++ > 0) return;
    struct sigaction noting{};
    noting.sa_handler = [](int number) { arrived |= 1U << number; };
    noting.sa_flags = SA_RESTART;
    for (size_t index = 0; index < signals.size(); ++index)
      sigaction(signals[index], &noting, &earlier_actions[index]);
  }
  DeferredSignals(const DeferredSignals&) = delete;
  DeferredSignals& operator=(const DeferredSignals&) = delete;
  ~DeferredSignals() {
    const std::scoped_lock lock(mutex);
    if (--holders > 0) return;
    for (size_t index = 0; index < signals.size(); ++index)
      sigaction(signals[index], &earlier_actions[index], nullptr);
    const unsigned noted = arrived.exchange(0);
    for (const int number : signals) {
      if ((noted >> number & 1U) != 0) kill(getpid(), number);
    }
  }

 private:
  static constexpr std::array signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};
  static inline std::mutex mutex;
  static inline int holders = 0;
  static inline std::array<struct sigaction, signals.size()> earlier_actions{};
  /// A bit for each signal's number.
  static inline std::atomic<unsigned> arrived = 0;
};

std::ifstream open_unprotected(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) refuse_address(path);
  if (!file) fail("read", path, std::strerror(errno));
  if (fs::is_directory(path)) fail("read", path, std::strerror(EISDIR));
  return file;
}

std::string read_all(std::ifstream file, const fs::path& path, uint64_t max_bytes) {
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

/// Puts the folder's names on the disk. The files are in place by then, so a folder that cannot be
/// opened for reading, or a file system that cannot do this, is no failure.
void sync_folder(const fs::path& path) {
  const int folder = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;
  const int failure = fsync(folder) == 0 ? 0 : errno;
  close(folder);
  if (failure != 0 && failure != EINVAL) fail("write", path, std::strerror(failure));
}

}  // namespace

void refuse_address(const fs::path& path) {
  if (std::error_code ignored;
      path.native().find("://") != std::string::npos && !fs::exists(path, ignored))
    throw std::runtime_error("cannot read from an address; save it to a file first");
}

void protect_input(const fs::path& path) { Inputs::of_process().add(path); }

std::ifstream open_for_reading(const fs::path& path) {
  protect_input(path);
  return open_unprotected(path);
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
  return read_all(open_for_reading(path), path, max_bytes);
}

std::string read_earlier_output(const fs::path& path) {
  return read_all(open_unprotected(path), path, max_file_bytes);
}

void require_no_input(const fs::path& path) {
  if (const auto input = Inputs::of_process().find(path))
    fail("write", path, fmt::format("that would overwrite the input {}", input->string()));
}

fs::path make_folder(const fs::path& path) {
  std::error_code failure;
  fs::create_directories(path, failure);
  if (failure) fail("make the folder", path, failure.message());
  return path;
}

void require_writable(const fs::path& path) { PendingFiles().add(path, {}); }

void flush_standard_output() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
}

/// A new file in the folder of `target`, which vanishes unless it is renamed to that.
class PendingFiles::File {
 public:
  /// `path` is the user's name for `target`.
  File(fs::path path, fs::path target, bool may_stay_open)
      : path_(std::move(path)), target_(std::move(target)) {
    // An unnamed file can only be given its name through /proc.
    if (may_stay_open && access("/proc/self/fd", X_OK) == 0)
      descriptor_ = open(target_.parent_path().c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
    if (descriptor_ >= 0) return;
    choose_hidden_name();
    descriptor_ = open(hidden_name_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    check(descriptor_ >= 0);
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() {
    if (descriptor_ >= 0) close(descriptor_);
    if (!hidden_name_.empty()) unlink(hidden_name_.c_str());
  }

  const fs::path& path() const { return path_; }

  void fill(std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
      const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
      check(written >= 0 || errno == EINTR);
      bytes = bytes.subspan(std::max<ssize_t>(written, 0));
    }
    if (struct stat replaced{}; stat(target_.c_str(), &replaced) == 0)
      check(fchmod(descriptor_, replaced.st_mode & ALLPERMS) == 0);
    // Otherwise the new name could reach the disk before the data.
    check(fsync(descriptor_) == 0);
    if (!hidden_name_.empty()) check(close(std::exchange(descriptor_, -1)) == 0);
  }

  /// Linking cannot replace a file, so an unnamed one takes a hidden name before it is renamed.
  void link_to_hidden_name() {
    if (!hidden_name_.empty()) return;
    choose_hidden_name();
    check(linkat(AT_FDCWD, fmt::format("/proc/self/fd/{}", descriptor_).c_str(), AT_FDCWD,
                 hidden_name_.c_str(), AT_SYMLINK_FOLLOW) == 0);
  }

  void rename_to_target() {
    check(std::rename(hidden_name_.c_str(), target_.c_str()) == 0);
    hidden_name_.clear();
  }

 private:
  void check(bool has_succeeded) const {
    if (!has_succeeded) fail("write", path_, std::strerror(errno));
  }

  /// The name is random, since a process in a container has the same number at every start.
  void choose_hidden_name() {
    std::random_device random;
    deferred_signals_.emplace();
    hidden_name_ =
        target_.parent_path() / fmt::format(".pipit-{:08x}{:08x}.tmp", random(), random());
  }

  fs::path path_, target_, hidden_name_;
  int descriptor_ = -1;
  std::optional<DeferredSignals> deferred_signals_;
};

PendingFiles::PendingFiles() = default;
PendingFiles::~PendingFiles() = default;

void PendingFiles::add(const fs::path& path, std::span<const std::byte> bytes) {
  // A rename would replace a link, or a device such as /dev/null, in place of writing to it.
  const fs::path target = fs::weakly_canonical(fs::absolute(path));
  require_no_input(path);
  require_no_input(target);  // "missing/../input" leads to a file only once it is resolved.
  if (fs::exists(target) && !fs::is_regular_file(target))
    fail("write", path, "it is not a regular file");
  if (const auto other = files_.find(target); other != files_.end())
    fail("write", path, fmt::format("it is the same file as {}", other->second->path().string()));
  // An unnamed file holds a descriptor, and a process may have as few as 1,024 of those.
  constexpr size_t max_open_files = 256;
  auto file = std::make_unique<File>(path, target, files_.size() < max_open_files);
  file->fill(bytes);
  files_[target] = std::move(file);
}

void PendingFiles::commit() {
  // Linking can fail for lack of room, so all of it comes before the first file is replaced.
  for (const auto& [target, file] : files_) file->link_to_hidden_name();
  std::set<fs::path> folders;
  for (const auto& [target, file] : files_) {
    file->rename_to_target();
    folders.insert(target.parent_path());
  }
  files_.clear();
  for (const fs::path& folder : folders) sync_folder(folder);
}

}  // namespace pipit::io
