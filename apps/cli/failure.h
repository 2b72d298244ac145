#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "pipit/pipit.hpp"

namespace pipit::cli {

template <class... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw std::runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...));
}

inline void check(const Status& status) {
  if (!status.ok()) fail("{}", status.message());
}

/// Splits NAME=VALUE at its last `=`, since a name may hold one too.
inline std::pair<std::string, std::string> split_assignment(std::string_view flag,
                                                            const std::string& text) {
  const size_t at = text.rfind('=');
  if (at == std::string::npos || at == 0) fail("{} takes NAME=VALUE, not \"{}\"", flag, text);
  return {text.substr(0, at), text.substr(at + 1)};
}

}  // namespace pipit::cli
