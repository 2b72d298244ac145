#pragma once

#include "apps/camera/findings.h"
#include "apps/camera/media/ffmpeg.h"

namespace pipit::camera {

/// On a picture of AV_PIX_FMT_RGB32. `footer` goes in its bottom corner.
void draw(AVFrame& picture, const Findings& findings, const std::string& footer);

}  // namespace pipit::camera
