// Opens a model as a snapshot of its file, which nothing else can change.
//
// A mapping of the file itself would show every later write, even with MAP_PRIVATE, and fault once
// the file is truncated. A copy in memory could not be let go after packing, because a later
// instance needs the weights again. So the copy is an unnamed file on a disk: its pages can be
// dropped, and come back when they are read.
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

#include "runtime/error.h"
#include "schema/file_header.h"
#include "schema/tensor.h"

namespace pipit {
namespace {

/// A smaller model has no weights whose pages are worth letting go.
constexpr size_t min_bytes_on_disk = 64 << 10;

/// Lies in the page before the model's bytes.
struct Snapshot {
  /// The model, and each of its instances.
  std::atomic<int> holders;
  size_t mapped_bytes;
};

size_t page_bytes() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

pipit_status system_failure(pipit_error* error) {
  return fail(error, errno == ENOMEM ? PIPIT_OUT_OF_MEMORY : PIPIT_SYSTEM_ERROR,
              "cannot open the model: ", std::strerror(errno));
}

void drop_pages(const void* start, size_t size) {
  const size_t page = page_bytes(), before = -reinterpret_cast<uintptr_t>(start) % page;
  if (size < before + page) return;
  madvise(const_cast<char*>(static_cast<const char*>(start)) + before,
          (size - before) / page * page, MADV_DONTNEED);
}

void add_holders(const void* bytes, int change) {
  void* const start = const_cast<char*>(static_cast<const char*>(bytes)) - page_bytes();
  auto& snapshot = *static_cast<Snapshot*>(start);
  if (snapshot.holders.fetch_add(change) + change == 0) munmap(start, snapshot.mapped_bytes);
}

/// Room for a model's bytes, with one holder. Null if there is none.
std::byte* reserve_snapshot(size_t size) {
  const size_t mapped_bytes = page_bytes() + size;
  void* const start =
      mmap(nullptr, mapped_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  new (start) Snapshot{1, mapped_bytes};
  return static_cast<std::byte*>(start) + page_bytes();
}

bool is_on_disk(int file) {
  struct statfs system{};
  if (fstatfs(file, &system) != 0) return false;
  const auto type = static_cast<uint32_t>(system.f_type);
  return type != TMPFS_MAGIC && type != RAMFS_MAGIC;
}

bool copy_file(int from, int to, size_t size) {
  // Btrfs and XFS share the blocks until one of the files is written.
  if (ioctl(to, FICLONE, from) == 0) return std::cmp_greater_equal(lseek(to, 0, SEEK_END), size);
  for (off_t done = 0; std::cmp_less(done, size);) {
    const ssize_t count = sendfile(to, from, &done, size - done);
    if (count == 0 || (count < 0 && errno != EINTR)) return false;
  }
  return true;
}

/// A new file in `folder` that has no name, or -1. O_TMPFILE would do it in one call, but the
/// overlay file system of containers has that only from Linux 6.10 on.
int create_unnamed(const char* folder) {
  std::array<char, PATH_MAX> path{};
  // A name that is cut short loses its Xs, and is refused.
  (void)std::snprintf(path.data(), path.size(), "%s/.pipit-XXXXXX", folder);
  const int file = mkostemp(path.data(), O_CLOEXEC);
  if (file >= 0) unlink(path.data());
  return file;
}

/// An unnamed copy of `file` in the first temporary folder that is on a disk and has room, or -1.
int copy_to_disk(int file, size_t size) {
  // Writing past the process's limit would kill it with SIGXFSZ.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) != 0 || size > limit.rlim_cur) return -1;
  for (const char* folder :
       std::array<const char*, 3>{secure_getenv("TMPDIR"), "/var/tmp", "/tmp"}) {
    if (folder == nullptr || *folder == '\0') continue;
    const int copy = create_unnamed(folder);
    if (copy < 0) continue;
    if (is_on_disk(copy) && copy_file(file, copy, size)) return copy;
    close(copy);
  }
  return -1;
}

/// Reads until `bytes` is full or the file ends. What is missing then fails the verification.
pipit_status read_start(int file, std::span<std::byte> bytes, pipit_error* error) {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count = pread(file, &bytes[done], bytes.size() - done, static_cast<off_t>(done));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return system_failure(error);
    done += std::max<ssize_t>(count, 0);
  }
  return PIPIT_OK;
}

/// Puts the start of `file` into `bytes`, which are reserved, and loads the model from there.
pipit_status load_snapshot(int file, std::span<std::byte> bytes, pipit_model* model,
                           pipit_error* error) {
  const int copy = bytes.size() >= min_bytes_on_disk ? copy_to_disk(file, bytes.size()) : -1;
  if (copy >= 0) {
    const void* const mapped = mmap(bytes.data(), bytes.size(), PROT_READ,
                                    MAP_PRIVATE | MAP_FIXED | MAP_POPULATE, copy, 0);
    const pipit_status status = mapped == MAP_FAILED ? system_failure(error) : PIPIT_OK;
    close(copy);
    PIPIT_TRY(status);
  } else {
    PIPIT_TRY(read_start(file, bytes, error));
    mprotect(bytes.data(), bytes.size(), PROT_READ);
  }
  PIPIT_TRY(pipit_model_load(model, bytes.data(), bytes.size(), error));
  model->drop_pages = copy >= 0 ? drop_pages : nullptr;
  model->add_holders = add_holders;
  return PIPIT_OK;
}

pipit_status open_snapshot(int file, pipit_model* model, pipit_error* error) {
  struct stat info{};
  if (fstat(file, &info) != 0) return system_failure(error);
  if (!S_ISREG(info.st_mode)) return fail(error, PIPIT_INVALID_MODEL, "the model is not a file");
  auto size = static_cast<size_t>(info.st_size);
  if (size == 0) return fail(error, PIPIT_INVALID_MODEL, "the file is empty");
  // A file of another kind may be huge, and its header is enough to refuse it.
  FileHeader header{};
  PIPIT_TRY(read_start(file, std::as_writable_bytes(std::span(&header, 1)), error));
  const uint64_t wanted = fb::ModelBufferHasIdentifier(&header) ? header.file_bytes : 0;
  size = std::min<uint64_t>(size, std::max<uint64_t>(wanted, sizeof header));

  std::byte* const bytes = reserve_snapshot(size);
  if (bytes == nullptr) return system_failure(error);
  const pipit_status status = load_snapshot(file, {bytes, size}, model, error);
  if (status != PIPIT_OK) add_holders(bytes, -1);
  return status;
}

}  // namespace
}  // namespace pipit

using namespace pipit;

pipit_status pipit_model_open(pipit_model* model, const char* path, pipit_error* error) {
  if (model != nullptr) *model = {};
  if (model == nullptr || path == nullptr) {
    return fail(error, PIPIT_INVALID_ARGUMENT, "the model or the path is null");
  }
  // O_NONBLOCK keeps a named pipe from blocking the open.
  const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return system_failure(error);
  const pipit_status status = open_snapshot(file, model, error);
  close(file);
  return status;
}
