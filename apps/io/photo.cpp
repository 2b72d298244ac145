#include "apps/io/photo.h"

#include <Magick++.h>
#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "apps/io/files.h"

namespace pipit::io {
namespace {

constexpr uint64_t max_photo_bytes = 512 << 20;
constexpr int64_t max_pixels = int64_t{1} << 28;

void start_magick() {
  MagickLib::InitializeMagickEx(nullptr, MAGICK_OPT_NO_SIGNAL_HANDER, nullptr);
  MagickLib::SetMagickResourceLimit(MagickLib::PixelsResource, max_pixels);
}

// A warning about a colour profile is harmless. One about corrupt data is not: a truncated JPEG
// gives no more than that, and a grey picture.
void decode(const Magick::Blob& file, Magick::Image& image) try {
  image.subRange(1);  // of an animation, the first frame alone
  image.read(file);
} catch (const Magick::WarningCoder&) {
  if (!image.isValid()) throw;
}

/// By the header. 0 if that is damaged, which decoding then explains.
uint64_t pixels_of(const Magick::Blob& file) {
  Magick::Image header;
  header.quiet(true);
  header.subRange(1);
  MagickLib::SetMagickResourceLimit(MagickLib::PixelsResource, INT64_MAX);
  try {
    header.ping(file);
  } catch (const Magick::Exception&) {
    header.isValid(false);
  }
  MagickLib::SetMagickResourceLimit(MagickLib::PixelsResource, max_pixels);
  return uint64_t{header.columns()} * header.rows();
}

/// GraphicsMagick goes by the contents, and would also run the scripts of SVG, MVG or PostScript.
bool holds_a_photo(const std::string& file) {
  std::array<char, MaxTextExtent> format{};
  MagickLib::ExceptionInfo problem;
  MagickLib::GetExceptionInfo(&problem);
  MagickLib::GetMagickFileFormat(reinterpret_cast<const unsigned char*>(file.data()), file.size(),
                                 format.data(), format.size(), &problem);
  MagickLib::DestroyExceptionInfo(&problem);
  constexpr auto formats = std::to_array<std::string_view>(
      {"JPEG", "PNG", "BMP", "TIFF", "BIGTIFF", "WEBP", "GIF", "PBM", "PGM", "PPM", "PNM", "PAM",
       "HEIF", "HEIC", "AVIF", "JP2", "JXL"});
  return std::ranges::count(formats, std::string_view(format.data())) > 0;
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
  const std::string file = read_file(path, max_photo_bytes);
  start_magick();
  if (!holds_a_photo(file))
    throw std::runtime_error(fmt::format(
        "cannot read {} as a photo: it is no JPEG, PNG or other format of photos", path.string()));
  const Magick::Blob blob(file.data(), file.size());
  require_within(path, "the number of its pixels", pixels_of(blob), max_pixels);

  try {
    Magick::Image image;
    decode(blob, image);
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
