#pragma once

#include <string>

namespace pipit::camera {

/// What to ask of a V4L2 device, as FFmpeg's options spell it. An empty one is left to FFmpeg.
struct WebcamMode {
  std::string input_format, frame_rate;
};

/// USB 2 has no room for large raw frames, so a webcam that gives 30 frames a second in MJPEG may
/// give only 5 in YUYV. This picks MJPEG where it is faster at `size`, and otherwise the best raw
/// format. An empty `size` means the device's present one.
WebcamMode choose_mode(const std::string& device, const std::string& size);

}  // namespace pipit::camera
