#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "runtime/error.h"
#include "schema/file_header.h"
#include "schema/tensor.h"

namespace pipit {
namespace {

pipit_status system_failure(pipit_error* error) {
  return fail(error, PIPIT_SYSTEM_ERROR, "cannot open the model: ", std::strerror(errno));
}

/// They come back from the file if they are read again.
void drop_pages(const void* start, size_t size) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t before = -reinterpret_cast<uintptr_t>(start) % page;
  if (size < before + page) return;
  madvise(const_cast<char*>(static_cast<const char*>(start)) + before,
          (size - before) / page * page, MADV_DONTNEED);
}

void unmap(const void* start, size_t size) { munmap(const_cast<void*>(start), size); }

pipit_status map_and_load(int file, pipit_model* model, pipit_error* error) {
  struct stat info{};
  if (fstat(file, &info) != 0) return system_failure(error);
  if (!S_ISREG(info.st_mode)) return fail(error, PIPIT_INVALID_MODEL, "the model is not a file");
  const auto size = static_cast<size_t>(info.st_size);
  if (size == 0) return fail(error, PIPIT_INVALID_MODEL, "the file is empty");
  // Reading ahead is faster, but a file of another kind may be huge.
  FileHeader header{};
  const bool is_model = pread(file, &header, sizeof header, 0) > 0 &&
                        fb::ModelBufferHasIdentifier(&header) && header.file_bytes == size;
  void* const bytes =
      mmap(nullptr, size, PROT_READ, MAP_PRIVATE | (is_model ? MAP_POPULATE : 0), file, 0);
  if (bytes == MAP_FAILED) return system_failure(error);
  const pipit_status status = pipit_model_load(model, bytes, size, error);
  if (status == PIPIT_OK) {
    model->drop_pages = drop_pages;
    model->unmap = unmap;
  } else {
    munmap(bytes, size);
  }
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
  const pipit_status status = map_and_load(file, model, error);
  close(file);
  return status;
}
