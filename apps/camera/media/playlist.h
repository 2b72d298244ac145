#pragma once

#include <filesystem>

namespace pipit::camera {

/// Makes `path` an input that no output may replace. If it is an HLS playlist or an ffconcat
/// script, so are the files that it lists, which FFmpeg opens only when their turn comes.
void protect_with_listed_files(const std::filesystem::path& path);

}  // namespace pipit::camera
