#pragma once

#include <functional>

#include "apps/io/photo.h"

namespace pipit::io {

/// Calls `visit` with up to `count` frames, evenly spaced. The pipit-camera beside this program
/// decodes them, which keeps FFmpeg's start-up time out of every other command.
void read_video(const std::filesystem::path& path, int count,
                const std::function<void(const Photo&)>& visit);

}  // namespace pipit::io
