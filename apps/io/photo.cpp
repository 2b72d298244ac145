#include "apps/io/photo.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "apps/io/files.h"
#include "apps/io/photo_decoder.h"

namespace pipit::io {
namespace {

/// The module is found as the program's other libraries are. A missing one is a fault of the
/// installation, and no runtime_error, so that no caller takes it for a bad photo and goes on.
auto* load_decoder() {
  void* const module = dlopen(PIPIT_PHOTO_DECODER, RTLD_LAZY);
  void* const function = module != nullptr ? dlsym(module, "pipit_decode_photo") : nullptr;
  if (function == nullptr)
    throw std::logic_error(fmt::format("cannot load the photo decoder: {}", dlerror()));
  return reinterpret_cast<decltype(&pipit_decode_photo)>(function);
}

}  // namespace

bool names_a_photo(const std::filesystem::path& path) {
  constexpr std::array endings{".jpg", ".jpeg", ".jfif", ".png",  ".bmp",  ".tif", ".tiff", ".webp",
                               ".gif", ".ppm",  ".pgm",  ".heic", ".heif", ".hif", ".avif"};
  std::string ending = path.extension();
  for (char& letter : ending)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return std::ranges::count(endings, ending) > 0;
}

std::vector<std::filesystem::path> photos_in(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> photos;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    const bool is_hidden =
        std::ranges::any_of(entry.path().lexically_relative(folder),
                            [](const auto& part) { return part.native().starts_with('.'); });
    if (!entry.is_directory() && !is_hidden && names_a_photo(entry.path()))
      photos.push_back(entry.path());
  }
  std::ranges::sort(photos);
  return photos;
}

Photo read_photo(const std::filesystem::path& path) {
  // It is decoded from memory, since ImageMagick gives some file names a meaning.
  return decode_photo(read_file(path, max_photo_bytes), path);
}

Photo decode_photo(std::string_view contents, const std::string& name) try {
  static auto* const decode = load_decoder();
  Photo photo;
  decode(contents, photo);
  return photo;
} catch (const std::runtime_error& cause) {
  throw std::runtime_error(fmt::format("cannot read {} as a photo: {}", name, cause.what()));
}

}  // namespace pipit::io
