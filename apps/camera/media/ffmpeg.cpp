#include "apps/camera/media/ffmpeg.h"

extern "C" {
#include <libavdevice/avdevice.h>
}

#include <array>
#include <cstdio>
#include <regex>
#include <utility>

namespace pipit::camera {
namespace {

std::string& kept_error() {
  thread_local std::string text;
  return text;
}

void keep_error(void* /*source*/, int level, const char* format, va_list arguments) {
  if (level > AV_LOG_ERROR || !kept_error().empty()) return;
  std::array<char, 256> text{};
  std::vsnprintf(text.data(), text.size(), format, arguments);
  kept_error() = text.data();
  kept_error().erase(kept_error().find_last_not_of(" .\n") + 1);
}

}  // namespace

Settings::Settings(std::initializer_list<std::pair<const char*, const char*>> entries) {
  for (const auto& [key, value] : entries) av_dict_set(&entries_, key, value, 0);
}

void start_ffmpeg() {
  av_log_set_callback(keep_error);
  avdevice_register_all();
}

const std::string& logged_error() { return kept_error(); }

std::string take_logged_error() { return std::exchange(kept_error(), {}); }

std::string describe_error(int code) {
  std::array<char, AV_ERROR_MAX_STRING_SIZE> text{};
  av_strerror(code, text.data(), text.size());
  return text.data();
}

int expect(int code, const std::string& doing) {
  if (code >= 0) return code;
  // These codes say nothing by themselves.
  const std::string logged =
      code == AVERROR(EINVAL) || code == AVERROR_UNKNOWN ? take_logged_error() : "";
  throw std::runtime_error(doing + ": " + (logged.empty() ? describe_error(code) : logged));
}

bool is_url(const std::string& name) { return name.find("://") != std::string::npos; }

std::string without_password(const std::string& name) {
  static const std::regex password("(://[^:/]*):[^/]*@");
  return std::regex_replace(name, password, "$1:***@");
}

std::string address_of(const std::string& name) { return is_url(name) ? name : "file:" + name; }

}  // namespace pipit::camera
