#pragma once

#include <fmt/format.h>

#include <cstdio>

namespace pipit::camera {

/// Prints to standard error. Unlike fmt::print it does not throw, so a full log stops no camera.
template <class... Arguments>
void remark(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  std::fputs(fmt::format(format, std::forward<Arguments>(arguments)...).c_str(), stderr);
}

}  // namespace pipit::camera
