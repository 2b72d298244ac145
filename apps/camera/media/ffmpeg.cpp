#include "apps/camera/media/ffmpeg.h"

extern "C" {
#include <libavdevice/avdevice.h>
}

#include <array>
#include <cstdio>
#include <regex>
#include <utility>

#include "apps/camera/media/address.h"

namespace pipit::camera {
namespace {

std::string& kept_error() {
  thread_local std::string text;
  return text;
}

template <bool HasUrl>
void keep_error(void* /*source*/, int level, const char* format, va_list arguments) {
  if (level > AV_LOG_ERROR || !kept_error().empty()) return;
  std::array<char, 256> text{};
  std::vsnprintf(text.data(), text.size(), format, arguments);
  std::string& error = kept_error() = text.data();
  // A playlist on disk may hold URLs too. The format is FFmpeg's own, and only its blanks are not.
  static const std::regex text_blank("%[-.*0-9]*[sc]"), any_blank("%[-+ #.*0-9]*[hljzt]*[a-zA-Z]");
  if ((HasUrl || is_url(error)) && std::regex_search(format, text_blank))
    error = std::regex_replace(format, any_blank, "***");
  error.erase(error.find_last_not_of(" .\n") + 1);
}

}  // namespace

Settings::Settings(std::initializer_list<std::pair<const char*, const char*>> entries) {
  for (const auto& [key, value] : entries) av_dict_set(&entries_, key, value, 0);
}

void start_ffmpeg(bool has_url) {
  av_log_set_callback(has_url ? keep_error<true> : keep_error<false>);
  avdevice_register_all();
}

const std::string& logged_error() { return kept_error(); }

std::string take_logged_error() { return std::exchange(kept_error(), {}); }

std::string describe_error(int code) {
  std::array<char, AV_ERROR_MAX_STRING_SIZE> text{};
  av_strerror(code, text.data(), text.size());
  return text.data();
}

std::string cause_of(int code) {
  const std::string logged =
      code == AVERROR(EINVAL) || code == AVERROR_UNKNOWN ? take_logged_error() : "";
  return logged.empty() ? describe_error(code) : logged;
}

int expect(int code, const std::string& doing) {
  if (code < 0) throw std::runtime_error(doing + ": " + cause_of(code));
  return code;
}

}  // namespace pipit::camera
