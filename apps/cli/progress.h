#pragma once

#include <fmt/format.h>
#include <unistd.h>

namespace pipit::cli {

/// A bar on a terminal, which goes away when the task is done. A log gets nothing.
inline void show_progress(std::string_view task, int done, int all) {
  if (isatty(STDERR_FILENO) == 0) return;
  constexpr int width = 30;
  fmt::print(stderr, "\r\033[K");
  if (done < all)
    fmt::print(stderr, "[{:<{}}] {}/{} {}", std::string(int64_t{width} * done / all, '#'), width,
               done, all, task);
}

}  // namespace pipit::cli
