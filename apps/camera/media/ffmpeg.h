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

/// Registers cameras, and keeps FFmpeg from printing.
void start_ffmpeg();

/// The first error that FFmpeg has logged on this thread since one was taken, or nothing.
const std::string& logged_error();
std::string take_logged_error();
std::string describe_error(int code);

/// Throws "`doing`: the cause" for a negative code.
int expect(int code, const std::string& doing);

template <class T>
T* allocated(T* object) {
  if (object == nullptr) throw std::bad_alloc();
  return object;
}

bool is_url(const std::string& name);
/// For a message: a camera's address often holds its password.
std::string without_password(const std::string& name);
/// What FFmpeg takes for `name`, even if that is a file with a colon in it.
std::string address_of(const std::string& name);

}  // namespace pipit::camera
