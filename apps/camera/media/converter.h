#pragma once

#include "apps/camera/media/ffmpeg.h"

struct AVFilterGraph;
struct AVFilterContext;

namespace pipit::camera {

/// Takes frames through a chain of FFmpeg's filters, which it sets up again when either changes.
class Converter {
 public:
  Frame convert(const AVFrame& frame, const std::string& filters);

 private:
  struct Release {
    void operator()(AVFilterGraph* graph) const;
  };

  std::string description_;
  std::unique_ptr<AVFilterGraph, Release> graph_;
  AVFilterContext *input_ = nullptr, *output_ = nullptr;
};

}  // namespace pipit::camera
