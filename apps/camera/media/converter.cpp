#include "apps/camera/media/converter.h"

extern "C" {
#include <libavfilter/buffersink.h>
#include <libavfilter/buffersrc.h>
}

#include <fmt/format.h>

namespace pipit::camera {

Frame Converter::convert(const AVFrame& frame, const std::string& filters) {
  const std::string doing = "cannot convert a frame";
  const std::string description = fmt::format(
      "buffer@in=video_size={}x{}:pix_fmt={}:colorspace={}:range={}:time_base=1/"
      "1000,{},buffersink@out",
      frame.width, frame.height, frame.format, static_cast<int>(frame.colorspace),
      static_cast<int>(frame.color_range), filters);
  if (description != description_) {
    description_.clear();
    graph_.reset(allocated(avfilter_graph_alloc()));
    graph_->nb_threads = 1;
    expect(avfilter_graph_parse_ptr(graph_.get(), description.c_str(), nullptr, nullptr, nullptr),
           doing);
    expect(avfilter_graph_config(graph_.get(), nullptr), doing);
    input_ = avfilter_graph_get_filter(graph_.get(), "buffer@in");
    output_ = avfilter_graph_get_filter(graph_.get(), "buffersink@out");
    description_ = description;
  }
  Frame result(allocated(av_frame_alloc()));
  expect(av_buffersrc_write_frame(input_, &frame), doing);
  expect(av_buffersink_get_frame(output_, result.get()), doing);
  return result;
}

}  // namespace pipit::camera
