#include "apps/io/photo_decoder.h"

#include <Magick++.h>
#include <sys/mman.h>
#include <tiffio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>
#include <mutex>
#include <span>
#include <stdexcept>
#include <system_error>

#include "apps/io/photo_canvas.h"

namespace pipit::io {
namespace {

constexpr uint64_t max_pixels = uint64_t{1} << 28;

template <class T, auto Release>
struct Releaser {
  void operator()(T* object) const { Release(object); }
};
template <class T, auto Release>
using Owner = std::unique_ptr<T, Releaser<T, Release>>;
using Problems = Owner<MagickCore::ExceptionInfo, MagickCore::DestroyExceptionInfo>;

/// ImageMagick reads far more than photos, and would run the scripts of SVG, MVG or PostScript. So
/// the format is settled here, by the file's first bytes, and no other decoder sees the file.
std::string format_of(std::string_view contents) {
  const Problems problems(MagickCore::AcquireExceptionInfo());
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

template <class Read>
void ignoring_harmless_problems(const Read& read) try {
  read();
} catch (const Magick::Exception& first) {
  for (const Magick::Exception* problem = &first; problem != nullptr; problem = problem->nested())
    if (harms_the_picture(*problem)) throw std::runtime_error(cause_of(*problem));
}

/// A file in memory, for the decoders that read only from files. No signal can leave it behind.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view contents)
      : file_(fdopen(memfd_create("photo", MFD_CLOEXEC), "w+")) {
    if (!file_ || std::fwrite(contents.data(), contents.size(), 1, file_.get()) != 1 ||
        std::fseek(file_.get(), 0, SEEK_SET) != 0)
      throw std::system_error(errno, std::generic_category(), "cannot copy it in memory");
  }

  int descriptor() const { return fileno(file_.get()); }
  std::string path() const { return "/proc/self/fd/" + std::to_string(descriptor()); }

 private:
  Owner<FILE, fclose> file_;
};

/// An empty image that reads `format` alone, and of an animation only the first frame.
Magick::Image reader_of(const std::string& format) {
  Magick::Image image;
  image.magick(format);
  image.subRange(1);
  return image;
}

bool has_floats(const Magick::Image& image) {
  return image.attribute("quantum:format") == "floating-point";
}

/// It reads no pixels, so that a photo past the limit takes no memory. `File` is a blob or a name.
template <class File>
Magick::Image read_header(const File& file, const std::string& format) {
  Magick::Image header = reader_of(format);
  header.quiet(true);
  header.ping(file);
  const uint64_t pixels = uint64_t{header.columns()} * header.rows();
  if (pixels == 0) throw std::runtime_error("it has no picture");
  if (pixels > max_pixels)
    throw std::runtime_error("the number of its pixels is " + std::to_string(pixels) +
                             ", and the limit is " + std::to_string(max_pixels));
  // Such files hold counts or measurements, and nothing says which of them is white.
  if (header.depth() > 16 && format.starts_with("TIFF") && !has_floats(header))
    throw std::runtime_error("its samples are integers of " + std::to_string(header.depth()) +
                             " bits; save it with 8 or 16");
  return header;
}

template <class File>
Magick::Image read_image(const File& file, const std::string& format) {
  Magick::Image image = reader_of(format);
  ignoring_harmless_problems([&] { image.read(file); });
  if (!image.isValid()) throw std::runtime_error("it has no picture");
  return image;
}

void require_floats_from_0_to_1(Magick::Image& image) {
  if (std::is_integral_v<Magick::Quantum>)
    throw std::runtime_error(
        "its samples are floats, which this build of ImageMagick clips; save it with 8 or 16 bits");
  // Rounding and resampling overshoot a little, which changes no 8-bit level.
  constexpr float slack = 0.5F / 255;
  std::vector<float> line(3 * image.columns());
  for (size_t y = 0; y < image.rows(); ++y) {
    image.write(0, y, image.columns(), 1, "RGB", Magick::FloatPixel, line.data());
    for (const float sample : line) {
      if (sample >= -slack && sample <= 1 + slack) continue;
      throw std::runtime_error("it has the float sample " + std::to_string(sample) +
                               "; scale its samples to lie from 0 to 1");
    }
  }
}

/// The canvas turns the photo, since ImageMagick's autoOrient would take the image's memory again.
Photo photo_of(Magick::Image image) {
  if (has_floats(image)) require_floats_from_0_to_1(image);
  // Grey and RGB keep their stored values, also where the file calls them linear.
  const Magick::ColorspaceType colours = image.colorSpace();
  const bool is_grey =
      colours == MagickCore::GRAYColorspace || colours == MagickCore::LinearGRAYColorspace;
  if (!is_grey && colours != Magick::RGBColorspace) image.colorSpace(Magick::sRGBColorspace);
  const bool is_deep = is_grey && image.depth() > 8;
  Canvas canvas(is_deep ? PIPIT_GREY16 : PIPIT_RGB, image.columns(), image.rows(),
                image.orientation());
  for (size_t y = 0; y < image.rows(); ++y) {
    image.write(0, y, image.columns(), 1, is_deep ? "R" : "RGB",
                is_deep ? Magick::ShortPixel : Magick::CharPixel, canvas.line());
    canvas.add_line();
  }
  return std::move(canvas).finish();
}

/// Given a blob, ImageMagick would write it into a temporary file for libheif.
Photo decode_heif(std::string_view contents, const std::string& format) {
  const MemoryFile file(contents);
  const std::string name = format + ":" + file.path();
  read_header(name, format);
  Magick::Image image = read_image(name, format);
  // The decoder has applied the file's own turns, which its EXIF data only repeats.
  image.orientation(Magick::TopLeftOrientation);
  return photo_of(image);
}

int keep_first_message(TIFF* /*file*/, void* kept, const char* /*function*/, const char* format,
                       va_list arguments) {
  std::array<char, 256> text{};
  std::vsnprintf(text.data(), text.size(), format, arguments);
  if (auto& message = *static_cast<std::string*>(kept); message.empty()) message = text.data();
  return 1;
}

/// ImageMagick takes the samples of such a TIFF as they lie, without regard to their subsampling or
/// range, and has no setting against that. So its TIFF codec, libtiff, is asked for RGB directly.
Photo decode_ycbcr_tiff(std::string_view contents, const Magick::Image& header) {
  std::string error, warning;
  const Owner<TIFFOpenOptions, TIFFOpenOptionsFree> options(TIFFOpenOptionsAlloc());
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_first_message, &error);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), keep_first_message, &warning);
  const MemoryFile file(contents);
  // Unlike TIFFClose, TIFFCleanup leaves the descriptor to its owner.
  const Owner<TIFF, TIFFCleanup> tiff(TIFFFdOpenExt(file.descriptor(), "", "r", options.get()));
  if (!tiff) throw std::runtime_error(error);

  // When it is asked for the file's own orientation, libtiff leaves the lines as they are stored.
  uint16_t orientation = ORIENTATION_TOPLEFT;
  TIFFGetField(tiff.get(), TIFFTAG_ORIENTATION, &orientation);
  const size_t columns = header.columns(), rows = header.rows();
  std::vector<uint32_t> pixels(columns * rows);
  if (TIFFReadRGBAImageOriented(tiff.get(), columns, rows, pixels.data(), orientation, 1) == 0)
    throw std::runtime_error(error);
  Canvas canvas(PIPIT_RGB, columns, rows, orientation);
  for (size_t y = 0; y < rows; ++y) {
    uint8_t* to = canvas.line();
    for (const uint32_t pixel : std::span(pixels).subspan(y * columns, columns)) {
      *to++ = TIFFGetR(pixel);
      *to++ = TIFFGetG(pixel);
      *to++ = TIFFGetB(pixel);
    }
    canvas.add_line();
  }
  return std::move(canvas).finish();
}

/// Takes each line of an 8-bit RGB JPEG as it is decoded. That spares ImageMagick's copy of the
/// whole image, which has 12 bytes a pixel.
Photo stream_jpeg(const Magick::Blob& file, const Magick::Image& header) {
  struct Receiver {
    Canvas canvas;
    size_t columns, rows_left;
  } receiver{{PIPIT_RGB, header.columns(), header.rows(), header.orientation()},
             header.columns(),
             header.rows()};
  const auto receive = [](const MagickCore::Image* image, const void* pixels, size_t columns) {
    Receiver& to = *static_cast<Receiver*>(image->client_data);
    if (pixels == nullptr || columns != to.columns || to.rows_left == 0) return columns;
    const auto* const from = static_cast<const Magick::Quantum*>(pixels);
    uint8_t* const line = to.canvas.line();
    // The decoder has multiplied each byte by 257.
    for (size_t i = 0; i < 3 * columns; ++i) line[i] = static_cast<int32_t>(from[i]) >> 8;
    to.canvas.add_line();
    --to.rows_left;
    return columns;
  };
  Magick::Image reader = reader_of("JPEG");
  MagickCore::ImageInfo* const settings = reader.imageInfo();
  MagickCore::SetImageInfoBlob(settings, file.data(), file.length());
  settings->client_data = &receiver;
  Problems problems(MagickCore::AcquireExceptionInfo());
  MagickCore::DestroyImageList(MagickCore::ReadStream(settings, receive, problems.get()));
  // When throwException has something to throw, it destroys its argument.
  if (problems->severity != MagickCore::UndefinedException)
    ignoring_harmless_problems([&] { Magick::throwException(problems.release()); });
  if (receiver.rows_left > 0) throw std::runtime_error("it ends early");
  return std::move(receiver.canvas).finish();
}

Photo decode_jpeg(std::string_view contents) {
  Magick::Blob file(contents.data(), contents.size());
  const Magick::Image header = read_header(file, "JPEG");
  // Some cameras leave out the end marker. Where more than that is missing, the decoder still warns
  // of it, except in arithmetic coding, whose data may end anywhere.
  constexpr std::string_view end_marker = "\xff\xd9";
  if (!contents.ends_with(end_marker) && header.attribute("jpeg:arithmetic-coding") != "true") {
    const std::string ended = std::string(contents).append(end_marker);
    file.update(ended.data(), ended.size());
  }
  // Other versions and builds of ImageMagick lay out their lines in other ways.
  constexpr bool can_stream = MagickLibVersion >= 0x700 && MAGICKCORE_QUANTUM_DEPTH == 16;
  if (can_stream && header.colorSpace() == Magick::sRGBColorspace && header.depth() == 8)
    return stream_jpeg(file, header);
  return photo_of(read_image(file, "JPEG"));
}

Photo decode(std::string_view contents) {
  const std::string format = format_of(contents);
  if (format == "JPEG") return decode_jpeg(contents);
  if (format == "HEIC" || format == "AVIF") return decode_heif(contents, format);
  const Magick::Blob file(contents.data(), contents.size());
  const Magick::Image header = read_header(file, format);
  if (header.attribute("tiff:photometric") == "YCBCR") return decode_ycbcr_tiff(contents, header);
  return photo_of(read_image(file, format));
}

}  // namespace
}  // namespace pipit::io

void pipit_decode_photo(std::string_view contents, pipit::io::Photo& photo) try {
  static std::once_flag started;
  std::call_once(started, Magick::InitializeMagick, nullptr);
  photo = pipit::io::decode(contents);
} catch (const Magick::Exception& problem) {
  throw std::runtime_error(pipit::io::cause_of(problem));
}
