#include "apps/io/photo.h"

#include <Magick++.h>
#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "apps/io/files.h"

namespace pipit::io {
namespace {

void start_magick() {
  MagickLib::InitializeMagickEx(nullptr, MAGICK_OPT_NO_SIGNAL_HANDER, nullptr);
  constexpr int64_t most_pixels = int64_t{1} << 28;
  MagickLib::SetMagickResourceLimit(MagickLib::PixelsResource, most_pixels);
}

// A warning about a colour profile is harmless. One about corrupt data is not: a truncated JPEG
// gives no more than that, and a grey picture.
void decode(const std::string& file, Magick::Image& image) try {
  image.read(Magick::Blob(file.data(), file.size()));
} catch (const Magick::WarningCoder&) {
  if (!image.isValid()) throw;
}

}  // namespace

bool names_a_photo(const std::filesystem::path& path) {
  constexpr std::array endings{".jpg", ".jpeg", ".png", ".bmp",  ".tif",  ".tiff", ".webp",
                               ".gif", ".ppm",  ".pgm", ".heic", ".heif", ".avif"};
  return std::ranges::count(endings, absl::AsciiStrToLower(path.extension().string())) > 0;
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
  // From memory, since GraphicsMagick gives some file names a meaning.
  const std::string file = read_file(path);
  start_magick();

  try {
    Magick::Image image;
    decode(file, image);
    image.autoOrient();
    image.colorSpace(Magick::RGBColorspace);
    Photo photo{static_cast<int32_t>(image.columns()), static_cast<int32_t>(image.rows())};
    photo.pixels.resize(size_t{3} * image.columns() * image.rows());
    image.write(0, 0, image.columns(), image.rows(), "RGB", Magick::CharPixel, photo.pixels.data());
    return photo;
  } catch (const Magick::Exception& problem) {
    const std::string_view cause = problem.what();
    throw std::runtime_error(fmt::format("cannot read {} as a photo: {}", path.string(),
                                         cause.substr(0, cause.find(" ("))));
  }
}

}  // namespace pipit::io
