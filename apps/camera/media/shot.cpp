#include "apps/camera/media/shot.h"

extern "C" {
#include <libavutil/pixdesc.h>
}

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <regex>

#include "apps/cli/failure.h"

namespace pipit::camera {
namespace {

/// The filter that makes the pixels square. It stretches one side, so that no detail is lost.
std::string making_square(const AVFrame& frame, AVRational aspect, const std::string& doing) {
  if (aspect.num <= 0 || aspect.den <= 0) return "";
  const int64_t width =
                    std::max<int64_t>(av_rescale(frame.width, aspect.num, aspect.den), frame.width),
                height = std::max<int64_t>(av_rescale(frame.height, aspect.den, aspect.num),
                                           frame.height);
  if (width == frame.width && height == frame.height) return "";
  refuse_large_frame(width, height, doing);
  return fmt::format("scale={}:{},", width, height);
}

/// The filters that undo a phone's rotation.
std::string turning_upright(const AVFrame& frame) {
  const AVFrameSideData* const data = av_frame_get_side_data(&frame, AV_FRAME_DATA_DISPLAYMATRIX);
  if (data == nullptr) return "";
  const auto* const matrix = reinterpret_cast<const int32_t*>(data->data);
  const bool is_turned = std::abs(int64_t{matrix[1]}) > std::abs(int64_t{matrix[0]});
  return std::string(is_turned ? "transpose=cclock_flip," : "") +
         (matrix[is_turned ? 3 : 0] < 0 ? "hflip," : "") +
         (matrix[is_turned ? 1 : 4] < 0 ? "vflip," : "");
}

const std::map<int, pipit_pixel_format>& native_formats() {
  static const std::map<int, pipit_pixel_format> formats{
      {AV_PIX_FMT_NV12, PIPIT_NV12},     {AV_PIX_FMT_YUV420P, PIPIT_I420},
      {AV_PIX_FMT_YUVJ420P, PIPIT_I420}, {AV_PIX_FMT_YUYV422, PIPIT_YUYV},
      {AV_PIX_FMT_UYVY422, PIPIT_UYVY},  {AV_PIX_FMT_RGB24, PIPIT_RGB},
      {AV_PIX_FMT_BGR24, PIPIT_BGR},     {AV_PIX_FMT_RGBA, PIPIT_RGBA},
      {AV_PIX_FMT_GRAY8, PIPIT_GREY},    {AV_PIX_FMT_GRAY16LE, PIPIT_GREY16}};
  return formats;
}

bool is_native(const AVFrame& frame) {
  constexpr std::array known{AVCOL_SPC_RGB, AVCOL_SPC_BT709, AVCOL_SPC_UNSPECIFIED,
                             AVCOL_SPC_BT470BG, AVCOL_SPC_SMPTE170M};
  return native_formats().contains(frame.format) && std::ranges::count(known, frame.colorspace) > 0;
}

/// The formats that a frame may be converted to, for FFmpeg's `format` filter.
const char* formats_for(const AVFrame& frame) {
  const AVPixFmtDescriptor& stored = *av_pix_fmt_desc_get(static_cast<AVPixelFormat>(frame.format));
  // A second component is alpha.
  if (stored.nb_components <= 2 && stored.comp[0].depth > 8) return "gray16le";
  return is_native(frame) ? "nv12|yuv420p|yuvj420p|gray|rgb24" : "rgb24";
}

pipit_frame view_of(const AVFrame& picture) {
  return {.format = native_formats().at(picture.format),
          .width = picture.width,
          .height = picture.height,
          .planes = {picture.data[0], picture.data[1], picture.data[2]},
          .strides = {picture.linesize[0], picture.linesize[1], picture.linesize[2]},
          .is_bt709 = picture.colorspace == AVCOL_SPC_BT709 ? 1 : 0,
          .is_full_range = picture.color_range == AVCOL_RANGE_JPEG ? 1 : 0};
}

}  // namespace

void refuse_large_frame(int64_t width, int64_t height, const std::string& doing) {
  if (width * height > max_pixels)
    throw WrongSource(
        fmt::format("{0}: its frame is {1}x{2}, and the limit is the pixels of {3}x{3}", doing,
                    width, height, max_square_side));
}

void refuse_large_frame(const std::string& logged, const std::string& doing) {
  static const std::regex complaint(R"(^Picture size (\d{1,9})x(\d{1,9}) )");
  if (std::smatch sides; std::regex_search(logged, sides, complaint))
    refuse_large_frame(std::stoll(sides[1]), std::stoll(sides[2]), doing);
}

Shot shot_of(io::Photo photo, std::string name) {
  // This frame only borrows the pixels, so cloning it copies them, with the padding FFmpeg needs.
  const Frame borrowed(allocated(av_frame_alloc()));
  borrowed->format = photo.format == PIPIT_GREY16 ? AV_PIX_FMT_GRAY16LE : AV_PIX_FMT_RGB24;
  borrowed->width = photo.width;
  borrowed->height = photo.height;
  borrowed->color_range = AVCOL_RANGE_JPEG;
  borrowed->data[0] = photo.pixels.data();
  borrowed->linesize[0] = static_cast<int>(photo.line_bytes());
  Shot shot{.picture = Frame(av_frame_clone(borrowed.get())), .photo = std::move(name)};
  if (!shot.picture)
    cli::fail("cannot read {}: there is no room for a frame of {}x{}", shot.photo, photo.width,
              photo.height);
  shot.frame = view_of(*shot.picture);
  return shot;
}

Shot shot_of(const AVFrame& decoded, AVRational pixel_aspect, Converter& converter,
             const std::string& doing) {
  const std::string filters =
      making_square(decoded, pixel_aspect, doing) + turning_upright(decoded);
  Shot shot{.picture =
                filters.empty() && is_native(decoded)
                    ? Frame(allocated(av_frame_clone(&decoded)))
                    : converter.convert(decoded, filters + "format=" + formats_for(decoded))};
  // Otherwise an encoder would have viewers turn it and stretch it once more.
  av_frame_side_data_free(&shot.picture->side_data, &shot.picture->nb_side_data);
  shot.picture->sample_aspect_ratio = {1, 1};
  shot.frame = view_of(*shot.picture);
  return shot;
}

}  // namespace pipit::camera
