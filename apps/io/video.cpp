#include "apps/io/video.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "apps/io/files.h"

namespace pipit::io {
namespace {

/// A program whose standard output we read.
class Child {
 public:
  explicit Child(std::array<std::string, 4> words) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
    posix_spawn_file_actions_t actions{};
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    std::array<char*, 5> arguments{words[0].data(), words[1].data(), words[2].data(),
                                   words[3].data()};
    if (posix_spawn(&process_, arguments[0], &actions, nullptr, arguments.data(), environ) != 0)
      process_ = 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    output_ = fdopen(ends[0], "rb");
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { finish(); }

  bool read(void* to, size_t bytes) {
    return output_ != nullptr && std::fread(to, 1, bytes, output_) == bytes;
  }

  /// Whether it succeeded.
  bool finish() {
    if (output_ != nullptr) std::fclose(std::exchange(output_, nullptr));
    int status = 1;
    if (process_ != 0) waitpid(std::exchange(process_, 0), &status, 0);
    return status == 0;
  }

 private:
  pid_t process_ = 0;
  std::FILE* output_ = nullptr;
};

}  // namespace

void read_video(const std::filesystem::path& path, int count,
                const std::function<void(const Photo&)>& visit) {
  // The message leaves the address out, since it may hold a password.
  if (path.native().find("://") != std::string::npos)
    throw std::runtime_error("cannot read frames from an address; record it to a file first");
  open_for_reading(path);
  const auto decoder =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("pipit-camera");
  if (!std::filesystem::exists(decoder))
    throw std::runtime_error(
        fmt::format("reading the video {} needs {}; a folder of photos does not", path.string(),
                    decoder.string()));
  Child child({decoder, "frames", std::filesystem::absolute(path), std::to_string(count)});
  for (Photo photo; child.read(&photo.width, sizeof photo.width) &&
                    child.read(&photo.height, sizeof photo.height) &&
                    child.read(&photo.format, sizeof photo.format);) {
    photo.pixels.resize(photo.line_bytes() * photo.height);
    if (child.read(photo.pixels.data(), photo.pixels.size())) visit(photo);
  }
  if (!child.finish())
    throw std::runtime_error(fmt::format("cannot read {} as a video", path.string()));
}

}  // namespace pipit::io
