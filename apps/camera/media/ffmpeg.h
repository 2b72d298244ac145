// Owners for FFmpeg's objects, and its errors as exceptions.
#pragma once

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
}

#include <memory>
#include <string>

namespace pipit::camera {

template <auto Release>
struct Releaser {
  template <class T>
  void operator()(T* object) const {
    Release(&object);
  }
};

using Buffer = std::unique_ptr<AVBufferRef, Releaser<av_buffer_unref>>;
using Frame = std::unique_ptr<AVFrame, Releaser<av_frame_free>>;
using Packet = std::unique_ptr<AVPacket, Releaser<av_packet_free>>;
using Codec = std::unique_ptr<AVCodecContext, Releaser<avcodec_free_context>>;

class Settings {
 public:
  Settings(std::initializer_list<std::pair<const char*, const char*>> entries);
  Settings(const Settings&) = delete;
  Settings& operator=(const Settings&) = delete;
  ~Settings() { av_dict_free(&entries_); }

  AVDictionary** get() { return &entries_; }

 private:
  AVDictionary* entries_ = nullptr;
};

/// Registers cameras, and keeps FFmpeg from printing. Its errors may quote any part of a URL, so
/// if the program `has_url`, they are kept without the text that they quote.
void start_ffmpeg(bool has_url);

/// The first error that FFmpeg has logged on this thread since one was taken, or nothing.
const std::string& logged_error();
std::string take_logged_error();
std::string describe_error(int code);
/// The same, unless the code says nothing by itself. Then it takes the logged error.
std::string cause_of(int code);

/// Throws "`doing`: the cause" for a negative code.
int expect(int code, const std::string& doing);

template <class T>
T* allocated(T* object) {
  if (object == nullptr) throw std::bad_alloc();
  return object;
}

}  // namespace pipit::camera
