#pragma once

#include <optional>
#include <set>
#include <vector>

#include "apps/camera/media/shot.h"
#include "apps/camera/media/writer.h"

namespace pipit::camera {

/// Where -o puts the pictures: a photo, a folder of photos, a video or a stream.
class Output {
 public:
  /// It refuses, before anything is written, a name that would replace the source, a photo in the
  /// source's folder or one of `inputs`.
  Output(std::string name, const std::string& source,
         const std::vector<std::filesystem::path>& inputs);

  /// `picture` is `shot` with the findings drawn on it.
  void write(const AVFrame& picture, const Shot& shot, double frame_rate, bool is_endless);
  void finish();

 private:
  /// A device and an inode, which are the same under all of a file's names.
  using Identity = std::pair<uint64_t, uint64_t>;

  static std::optional<Identity> identity_of(const std::filesystem::path& path);
  std::filesystem::path place_for_photo(const std::filesystem::path& photo) const;
  std::filesystem::path place_for_frame();
  void write_into_folder(const AVFrame& picture, const std::string& photo);

  std::string name_;
  bool is_folder_;
  /// The names of the photos that are read, and the files that have been written for them.
  std::set<std::filesystem::path> photo_names_;
  std::set<Identity> written_;
  int64_t next_number_ = 0;
  std::optional<VideoWriter> video_;
};

}  // namespace pipit::camera
