#include "apps/camera/media/webcam.h"

extern "C" {
#include <libavutil/parseutils.h>
#include <libavutil/rational.h>
}

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/videodev2.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <optional>

namespace pipit::camera {
namespace {

struct Format {
  uint32_t code;
  const char* name;
};

/// The best comes first: colour before grey, and 16 bits of grey before 8.
constexpr std::array raw_formats{
    Format{V4L2_PIX_FMT_YUV420, "yuv420p"}, Format{V4L2_PIX_FMT_YUYV, "yuyv422"},
    Format{V4L2_PIX_FMT_UYVY, "uyvy422"},   Format{V4L2_PIX_FMT_NV12, "nv12"},
    Format{V4L2_PIX_FMT_BGR24, "bgr24"},    Format{V4L2_PIX_FMT_RGB24, "rgb24"},
    Format{V4L2_PIX_FMT_Y16, "gray16le"},   Format{V4L2_PIX_FMT_GREY, "gray"}};

/// No device has longer lists of formats or of frame intervals.
constexpr uint32_t max_entries = 64;

struct Size {
  int width = 0, height = 0;
};

/// A device that cannot be opened answers no question, and FFmpeg then reports the cause.
class Device {
 public:
  explicit Device(const std::string& path)
      : file_(open(path.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC)) {}
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device() {
    if (file_ >= 0) close(file_);
  }

  Size present_size() const {
    v4l2_format format{.type = V4L2_BUF_TYPE_VIDEO_CAPTURE};
    return ioctl(file_, VIDIOC_G_FMT, &format) == 0 ? size_of(format) : Size{};
  }

  /// The size that the driver would give in place of `size`.
  Size nearest_size(uint32_t code, Size size) const {
    v4l2_format format{.type = V4L2_BUF_TYPE_VIDEO_CAPTURE};
    format.fmt.pix.width = size.width;
    format.fmt.pix.height = size.height;
    format.fmt.pix.pixelformat = code;
    return ioctl(file_, VIDIOC_TRY_FMT, &format) == 0 ? size_of(format) : size;
  }

  bool offers(uint32_t code) const {
    for (uint32_t index = 0; index < max_entries; ++index) {
      v4l2_fmtdesc entry{.index = index, .type = V4L2_BUF_TYPE_VIDEO_CAPTURE};
      if (ioctl(file_, VIDIOC_ENUM_FMT, &entry) != 0) break;
      if (entry.pixelformat == code) return true;
    }
    return false;
  }

  /// In frames a second. It is 0 if the format lacks that size, or the driver does not tell.
  AVRational max_rate(uint32_t code, Size size) const {
    AVRational best{0, 1};
    for (uint32_t index = 0; index < max_entries; ++index) {
      v4l2_frmivalenum entry{.index = index,
                             .pixel_format = code,
                             .width = static_cast<uint32_t>(size.width),
                             .height = static_cast<uint32_t>(size.height)};
      if (ioctl(file_, VIDIOC_ENUM_FRAMEINTERVALS, &entry) != 0) break;
      const v4l2_fract interval =
          entry.type == V4L2_FRMIVAL_TYPE_DISCRETE ? entry.discrete : entry.stepwise.min;
      const AVRational rate{static_cast<int>(interval.denominator),
                            static_cast<int>(interval.numerator)};
      if (rate.den > 0 && av_cmp_q(rate, best) > 0) best = rate;
    }
    return best;
  }

 private:
  static Size size_of(const v4l2_format& format) {
    return {static_cast<int>(format.fmt.pix.width), static_cast<int>(format.fmt.pix.height)};
  }

  int file_;
};

/// Nothing if the device tells of no rate at that size.
std::optional<WebcamMode> mode_at(const Device& device, Size size) {
  const auto* const raw = std::ranges::find_if(raw_formats, [&](const Format& format) {
    return device.max_rate(format.code, size).num > 0;
  });
  const bool has_raw = raw != raw_formats.end();
  const AVRational raw_rate = has_raw ? device.max_rate(raw->code, size) : AVRational{0, 1};
  for (const uint32_t code : {V4L2_PIX_FMT_MJPEG, V4L2_PIX_FMT_JPEG}) {
    if (const AVRational rate = device.max_rate(code, size); av_cmp_q(rate, raw_rate) > 0)
      return WebcamMode{"mjpeg", fmt::format("{}/{}", rate.num, rate.den)};
  }
  return has_raw ? std::optional(WebcamMode{raw->name}) : std::nullopt;
}

}  // namespace

WebcamMode choose_mode(const std::string& device, const std::string& size) {
  const Device webcam(device);
  Size wanted = webcam.present_size();
  if (!size.empty() && av_parse_video_size(&wanted.width, &wanted.height, size.c_str()) < 0)
    return {};
  for (const Size given : {wanted, webcam.nearest_size(V4L2_PIX_FMT_MJPEG, wanted)}) {
    if (const std::optional<WebcamMode> mode = mode_at(webcam, given)) return *mode;
  }
  const auto* const raw = std::ranges::find_if(
      raw_formats, [&](const Format& format) { return webcam.offers(format.code); });
  return {raw != raw_formats.end() ? raw->name : ""};
}

}  // namespace pipit::camera
