#include "apps/camera/media/address.h"

namespace pipit::camera {

bool is_url(const std::string& name) { return name.find("://") != std::string::npos; }

bool is_device(const std::string& name) {
  return name.starts_with("/dev/video") || name.starts_with("/dev/v4l/");
}

bool may_be_live(const std::string& name) { return is_device(name) || is_url(name); }

std::string without_password(const std::string& name) {
  if (!is_url(name)) return name;
  constexpr size_t none = std::string::npos;
  const size_t start = name.find("://") + 3;
  const size_t path = name.find_first_of("/?#;&", start), at = name.rfind('@');
  std::string shown = name.substr(0, start);
  size_t host = start;
  if (at != none && at >= start) {
    // Either the path holds an @, or the password holds a slash. So any part may be the password.
    if (at > path) return shown + "***";
    // A user without a password may be a token.
    const size_t colon = name.find(':', start);
    if (colon < at) shown += name.substr(start, colon + 1 - start);
    shown += "***@";
    host = at + 1;
  }
  return shown + name.substr(host, path - host) + (path == none ? "" : "/***");
}

std::string address_of(const std::string& name) { return is_url(name) ? name : "file:" + name; }

std::string path_of(const std::string& address) {
  constexpr std::string_view scheme = "file:";
  return address.substr(address.starts_with(scheme) ? scheme.size() : 0);
}

}  // namespace pipit::camera
