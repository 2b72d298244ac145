#include "apps/io/photo_decoder.h"

#include <Magick++.h>

#include <algorithm>
#include <array>
#include <memory>
#include <mutex>
#include <stdexcept>

namespace pipit::io {
namespace {

constexpr uint64_t max_pixels = uint64_t{1} << 28;

/// ImageMagick reads far more than photos, and would run the scripts of SVG, MVG or PostScript. So
/// the format is settled here, by the file's first bytes, and no other decoder sees the file.
std::string format_of(std::string_view contents) {
  const std::unique_ptr<MagickCore::ExceptionInfo, decltype(&MagickCore::DestroyExceptionInfo)>
      problems(MagickCore::AcquireExceptionInfo(), MagickCore::DestroyExceptionInfo);
  const MagickCore::MagicInfo* const signature = MagickCore::GetMagicInfo(
      reinterpret_cast<const unsigned char*>(contents.data()), contents.size(), problems.get());
  std::string format = signature != nullptr ? MagickCore::GetMagicName(signature) : "";
  constexpr auto formats =
      std::to_array<std::string_view>({"JPEG", "PNG", "BMP", "TIFF", "TIFF64", "WEBP", "GIF", "PBM",
                                       "PGM", "PPM", "PAM", "HEIC", "AVIF", "JP2", "JXL"});
  if (std::ranges::count(formats, format) == 0)
    throw std::runtime_error("it is no JPEG, PNG or other format of photos");
  // Without a decoder of its own, ImageMagick would hand the file to another program.
  const MagickCore::MagickInfo* const coder =
      MagickCore::GetMagickInfo(format.c_str(), problems.get());
  if (coder == nullptr || MagickCore::GetImageDecoder(coder) == nullptr)
    throw std::runtime_error("this build of ImageMagick has no decoder for " + format);
  return format;
}

/// ImageMagick's messages have the form "program: cause `file' @ place in its source".
std::string cause_of(const Magick::Exception& problem) {
  std::string_view text = problem.what();
  text.remove_prefix(std::min(text.find(": ") + 2, text.size()));
  return std::string(
      text.substr(0, std::min({text.find(" `"), text.find(" @ "), text.find('\n')})));
}

/// A warning about metadata, such as a colour profile, is harmless. One about corrupt data is not:
/// a truncated JPEG gives no more than that, and a picture that ends in grey.
bool harms_the_picture(const Magick::Exception& problem) {
  if (dynamic_cast<const Magick::Warning*>(&problem) == nullptr) return true;
  // Cameras write these oddities into JPEGs whose pictures are whole.
  constexpr std::array oddities{"extraneous bytes before marker", "Invalid SOS parameters",
                                "unknown JFIF revision"};
  const std::string cause = cause_of(problem);
  return dynamic_cast<const Magick::WarningCorruptImage*>(&problem) != nullptr &&
         std::ranges::none_of(
             oddities, [&](const char* text) { return cause.find(text) != std::string::npos; });
}

/// An empty image that reads `format` alone, and of an animation only the first frame.
Magick::Image reader_of(const std::string& format) {
  Magick::Image image;
  image.magick(format);
  image.subRange(1);
  return image;
}

/// It reads the header only, so that a photo past the limit takes no memory.
void require_few_pixels(const Magick::Blob& file, const std::string& format) {
  Magick::Image header = reader_of(format);
  header.quiet(true);
  header.ping(file);
  if (const uint64_t pixels = uint64_t{header.columns()} * header.rows(); pixels > max_pixels)
    throw std::runtime_error("the number of its pixels is " + std::to_string(pixels) +
                             ", and the limit is " + std::to_string(max_pixels));
}

Magick::Image decode(std::string_view contents) {
  const std::string format = format_of(contents);
  const Magick::Blob file(contents.data(), contents.size());
  require_few_pixels(file, format);
  Magick::Image image = reader_of(format);
  try {
    image.read(file);
  } catch (const Magick::Exception& first) {
    for (const Magick::Exception* problem = &first; problem != nullptr; problem = problem->nested())
      if (harms_the_picture(*problem)) throw std::runtime_error(cause_of(*problem));
  }
  if (!image.isValid()) throw std::runtime_error("it has no picture");
  // A HEIC or AVIF decoder has applied the file's own turns, which its EXIF data only repeats.
  if (format == "HEIC" || format == "AVIF") image.orientation(Magick::TopLeftOrientation);
  return image;
}

/// Copies the stored lines to where the EXIF orientation puts them. ImageMagick's own autoOrient
/// would take the image's memory once more, at 12 bytes a pixel.
void copy_upright(Magick::Image& image, Photo& photo) {
  // Orientations 5 to 8 store columns as lines. Within each four, the first stored pixel belongs at
  // the top left, the top right, the bottom right and the bottom left.
  const int stored = image.orientation(), turn = stored >= 1 && stored <= 8 ? stored - 1 : 0;
  const bool is_transposed = turn >= 4, starts_right = turn % 4 == 1 || turn % 4 == 2,
             starts_below = turn % 4 >= 2, is_deep = photo.format == PIPIT_GREY16;
  photo.width = static_cast<int32_t>(is_transposed ? image.rows() : image.columns());
  photo.height = static_cast<int32_t>(is_transposed ? image.columns() : image.rows());
  photo.pixels.resize(photo.line_bytes() * photo.height);

  const ptrdiff_t line_bytes = photo.line_bytes(), pixel_bytes = line_bytes / photo.width;
  uint8_t* const first = photo.pixels.data() + (starts_right ? line_bytes - pixel_bytes : 0) +
                         (starts_below ? line_bytes * (photo.height - 1) : 0);
  ptrdiff_t pixel_step = starts_right ? -pixel_bytes : pixel_bytes,
            line_step = starts_below ? -line_bytes : line_bytes;
  if (is_transposed) std::swap(pixel_step, line_step);

  const ptrdiff_t columns = image.columns(), rows = image.rows();
  std::vector<uint8_t> line(columns * pixel_bytes);
  for (ptrdiff_t y = 0; y < rows; ++y) {
    image.write(0, y, columns, 1, is_deep ? "R" : "RGB",
                is_deep ? Magick::ShortPixel : Magick::CharPixel, line.data());
    for (ptrdiff_t byte = 0; byte < pixel_bytes; ++byte) {
      uint8_t* const to = first + y * line_step + byte;
      for (ptrdiff_t x = 0; x < columns; ++x) to[x * pixel_step] = line[x * pixel_bytes + byte];
    }
  }
}

Photo photo_of(Magick::Image image) {
  // Grey and RGB keep their stored values, also where the file calls them linear.
  const Magick::ColorspaceType colours = image.colorSpace();
  const bool is_grey =
      colours == MagickCore::GRAYColorspace || colours == MagickCore::LinearGRAYColorspace;
  if (!is_grey && colours != Magick::RGBColorspace) image.colorSpace(Magick::sRGBColorspace);
  Photo photo{.format = is_grey && image.depth() > 8 ? PIPIT_GREY16 : PIPIT_RGB};
  copy_upright(image, photo);
  return photo;
}

}  // namespace
}  // namespace pipit::io

void pipit_decode_photo(std::string_view contents, pipit::io::Photo& photo) try {
  static std::once_flag started;
  std::call_once(started, Magick::InitializeMagick, nullptr);
  photo = pipit::io::photo_of(pipit::io::decode(contents));
} catch (const Magick::Exception& problem) {
  throw std::runtime_error(pipit::io::cause_of(problem));
}
