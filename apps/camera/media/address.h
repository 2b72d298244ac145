// The names of sources and outputs: files, devices and URLs.
#pragma once

#include <string>

namespace pipit::camera {

bool is_url(const std::string& name);
bool is_device(const std::string& name);
/// A device or a URL, which may yet turn out to serve a recording.
bool may_be_live(const std::string& name);

/// For a message. Of a URL it keeps only the scheme, a user who has a password, the host and the
/// port: cameras and servers also take passwords and stream keys anywhere in the path or the query.
std::string without_password(const std::string& name);

/// What FFmpeg takes for `name`, even if that is a file with a colon in it.
std::string address_of(const std::string& name);
/// The reverse, for a file that FFmpeg is about to open.
std::string path_of(const std::string& address);

}  // namespace pipit::camera
