#include "apps/train/photo_set.h"

#include "apps/cli/progress.h"
#include "apps/cli/run_photo.h"
#include "apps/io/labels.h"

namespace pipit::train {

namespace fs = std::filesystem;

PhotoSet::PhotoSet(const fs::path& folder) {
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (entry.is_directory() && !name.starts_with('.') && name != "__MACOSX") names.push_back(name);
  }
  std::ranges::sort(names);
  if (names.size() < 2)
    cli::fail("{} needs a folder of photos for each of at least 2 classes", folder.string());
  for (size_t name = 0; name < names.size(); ++name) {
    if (!io::is_utf8(names[name]))
      cli::fail("the name of the folder {} is not UTF-8", (folder / names[name]).string());
    const std::vector<fs::path> photos = io::photos_in(folder / names[name]);
    if (photos.empty()) cli::fail("the folder {} has no photos", (folder / names[name]).string());
    for (size_t index = 0; index < photos.size(); ++index)
      (index % 5 == 4 ? kept_back : taught).push_back({photos[index], name});
  }
}

void PhotoSet::prepare(cli::Session& session) {
  size_t room = size_t{1} << 30;
  int done = 0;
  for (std::vector<Example>* examples : {&taught, &kept_back}) {
    for (Example& example : *examples) {
      const std::span input = input_of(example, session);
      if (input.size() <= room) {
        example.input.assign(input.begin(), input.end());
        room -= input.size();
      }
      cli::show_progress("reading", ++done, static_cast<int>(taught.size() + kept_back.size()));
    }
  }
}

std::span<const std::byte> PhotoSet::input_of(const Example& example, cli::Session& session) {
  if (!example.input.empty()) return example.input;
  cli::set_photo(session, io::read_photo(example.path));
  const pipit_tensor input = session.inputs()[0];
  return {static_cast<const std::byte*>(input.data), input.bytes};
}

}  // namespace pipit::train
