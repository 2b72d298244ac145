#include "apps/train/photo_set.h"

#include "apps/cli/progress.h"
#include "apps/cli/run_photo.h"
#include "apps/cli/samples.h"
#include "apps/io/files.h"
#include "apps/io/labels.h"

namespace pipit::train {
namespace {

namespace fs = std::filesystem;

std::span<const std::byte> fitted(const io::Photo& photo, cli::Session& session) {
  cli::set_photo(session, photo);
  const pipit_tensor input = session.inputs()[0];
  return {static_cast<const std::byte*>(input.data), input.bytes};
}

}  // namespace

PhotoSet::PhotoSet(const fs::path& folder) : folder_(folder) {
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (entry.is_directory() && !name.starts_with('.') && name != "__MACOSX") names.push_back(name);
  }
  std::ranges::sort(names);
  if (names.size() < 2)
    cli::fail("{} needs a folder of photos for each of at least 2 classes", folder.string());
  for (const std::string& name : names) {
    if (!io::is_utf8(name))
      cli::fail("the name of the folder {} is not UTF-8", (folder / name).string());
    const std::vector<fs::path>& photos = paths_.emplace_back(io::photos_in(folder / name));
    if (photos.empty()) cli::fail("the folder {} has no photos", (folder / name).string());
    std::ranges::for_each(photos, io::protect_input);
  }
}

void PhotoSet::prepare(cli::Session& session) {
  size_t room = size_t{1} << 30;
  int done = 0, all = 0;
  for (const std::vector<fs::path>& photos : paths_) all += static_cast<int>(photos.size());
  for (size_t name = 0; name < names.size(); ++name) {
    size_t count = 0;
    for (const fs::path& path : paths_[name]) {
      const std::optional<io::Photo> photo = cli::read_or_pass_over(path);
      cli::show_progress("reading", ++done, all);
      if (!photo) continue;
      Example& example = (++count % 5 == 0 ? kept_back : taught).emplace_back(path, name);
      if (const std::span input = fitted(*photo, session); input.size() <= room) {
        example.input.assign(input.begin(), input.end());
        room -= input.size();
      }
    }
    if (count == 0)
      cli::fail("the folder {} has no photo that can be read", (folder_ / names[name]).string());
  }
}

std::span<const std::byte> PhotoSet::input_of(const Example& example, cli::Session& session) {
  if (!example.input.empty()) return example.input;
  return fitted(io::read_photo(example.path), session);
}

}  // namespace pipit::train
