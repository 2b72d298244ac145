#pragma once

#include "apps/camera/media/ffmpeg.h"

extern "C" {
#include <libavfilter/avfilter.h>
}

namespace pipit::camera {

/// Takes frames through a chain of FFmpeg's filters, which it sets up again when either changes.
class Converter {
 public:
  Frame convert(const AVFrame& frame, const std::string& filters);

 private:
  std::string description_;
  std::unique_ptr<AVFilterGraph, Releaser<avfilter_graph_free>> graph_;
  AVFilterContext *input_ = nullptr, *output_ = nullptr;
};

}  // namespace pipit::camera
