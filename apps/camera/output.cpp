#include "apps/camera/output.h"

#include <sys/stat.h>

#include <charconv>

#include "apps/camera/media/address.h"
#include "apps/camera/media/capture.h"
#include "apps/cli/failure.h"
#include "apps/io/files.h"

namespace pipit::camera {
namespace {

namespace fs = std::filesystem;

/// One more than the highest number among the folder's numbered frames, or 0.
int64_t first_free_number(const fs::path& folder) {
  int64_t first = 0;
  std::error_code missing;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, missing)) {
    const std::string name = entry.path().filename();
    uint32_t number = 0;
    std::from_chars(name.data(), name.data() + name.size(), number);
    if (name == fmt::format("{:06}.jpg", number)) first = std::max(first, int64_t{number} + 1);
  }
  return first;
}

}  // namespace

Output::Output(std::string name, const std::string& source, const std::vector<fs::path>& inputs)
    : name_(std::move(name)),
      is_folder_(!is_url(name_) && (fs::is_directory(name_) || !fs::path(name_).has_extension())) {
  const bool has_many = is_folder_of_photos(source);
  const std::vector<fs::path> photos =
      has_many ? photos_directly_in(source) : std::vector<fs::path>{source};
  for (const fs::path& input : inputs) io::protect_input(input);
  for (const fs::path& photo : photos) io::protect_input(photo);
  io::protect_input(source);
  io::require_no_input(name_);

  if (is_folder_) {
    next_number_ = first_free_number(name_);
    for (const fs::path& photo : photos) photo_names_.insert(photo.filename());
    if (!is_url(source))
      for (const fs::path& photo : photos) io::require_no_input(place_for_photo(photo));
  } else if (!can_write_photo(name_)) {
    video_.emplace(name_);
  } else if (has_many) {
    cli::fail("-o needs a folder or a video for the photos of {}", source);
  }
}

std::optional<Output::Identity> Output::identity_of(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return Identity{status.st_dev, status.st_ino};
}

/// A photo keeps its name, and a.heic becomes a.heic.jpg. If another photo has that name, or the
/// file has been written under another one, as on a disk that ignores case, it gets a number too.
fs::path Output::place_for_photo(const fs::path& photo) const {
  const fs::path own = photo.filename();
  const fs::path wanted = can_write_photo(own) ? own : fs::path(own.string() + ".jpg");
  const auto is_taken = [&](const fs::path& name) {
    const std::optional<Identity> identity = identity_of(name_ / name);
    return (name != own && photo_names_.contains(name)) ||
           (identity && written_.contains(*identity));
  };
  fs::path name = wanted;
  for (int copy = 2; is_taken(name); ++copy)
    name = fmt::format("{}-{}{}", wanted.stem().string(), copy, wanted.extension().string());
  return name_ / name;
}

/// It passes over the numbers that another run has taken meanwhile.
fs::path Output::place_for_frame() {
  while (true) {
    fs::path path = fs::path(name_) / fmt::format("{:06}.jpg", next_number_++);
    if (!fs::exists(fs::symlink_status(path))) return path;
  }
}

void Output::write_into_folder(const AVFrame& picture, const std::string& photo) {
  io::make_folder(name_);
  if (photo.empty() || is_url(photo)) {
    write_photo(place_for_frame(), picture);
    return;
  }
  const fs::path path = place_for_photo(photo);
  write_photo(path, picture);
  if (const std::optional<Identity> identity = identity_of(path)) written_.insert(*identity);
}

void Output::write(const AVFrame& picture, const Shot& shot, double frame_rate, bool is_endless) {
  if (video_) {
    video_->write(picture, shot.time, frame_rate, is_endless);
  } else if (is_folder_) {
    write_into_folder(picture, shot.photo);
  } else {
    write_photo(name_, picture);
  }
}

void Output::finish() {
  if (video_) video_->finish();
}

}  // namespace pipit::camera
