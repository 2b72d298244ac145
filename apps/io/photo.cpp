#include "apps/io/photo.h"

#include <Magick++.h>
#include <fmt/format.h>

#include <cmath>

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

void crop_centre(Magick::Image& image, const PhotoFit& fit) {
  const auto width = static_cast<double>(fit.width), height = static_cast<double>(fit.height);
  const double zoom = fit.crop_fraction * std::min(image.columns() / width, image.rows() / height);
  const auto columns = static_cast<unsigned>(std::max(std::round(width * zoom), 1.0));
  const auto rows = static_cast<unsigned>(std::max(std::round(height * zoom), 1.0));
  image.page(Magick::Geometry(0, 0));
  image.crop(
      Magick::Geometry(columns, rows, (image.columns() - columns) / 2, (image.rows() - rows) / 2));
}

}  // namespace

std::vector<float> read_photo(const std::filesystem::path& path, const PhotoFit& fit) {
  // From memory, since GraphicsMagick gives some file names a meaning.
  const std::string file = read_file(path);
  start_magick();
  std::vector<float> pixels(fit.width * fit.height * fit.channels);
  try {
    Magick::Image image;
    decode(file, image);
    image.autoOrient();
    image.colorSpace(Magick::RGBColorspace);
    if (fit.crop_fraction > 0) crop_centre(image, fit);
    Magick::Geometry size(fit.width, fit.height);
    size.aspect(true);
    image.resize(size, Magick::TriangleFilter);
    image.write(0, 0, fit.width, fit.height, fit.channels == 1 ? "I" : "RGB", Magick::FloatPixel,
                pixels.data());
  } catch (const Magick::Exception& problem) {
    const std::string_view cause = problem.what();
    throw std::runtime_error(fmt::format("cannot read {} as a photo: {}", path.string(),
                                         cause.substr(0, cause.find(" ("))));
  }
  for (float& pixel : pixels) pixel *= 255;
  return pixels;
}

}  // namespace pipit::io
