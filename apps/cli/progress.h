#pragma once

#include <fmt/format.h>
#include <unistd.h>

namespace pipit::cli {

/// Makes room for a line of text. The next show_progress draws the bar again.
inline void clear_progress() {
  if (isatty(STDERR_FILENO) != 0) fmt::print(stderr, "\r\033[K");
}

/// A bar on a terminal, which goes away when the task is done. A log gets nothing.
inline void show_progress(std::string_view task, int done, int all) {
  if (isatty(STDERR_FILENO) == 0) return;
  constexpr int width = 30;
  clear_progress();
  if (done < all)
    fmt::print(stderr, "[{:<{}}] {}/{} {}", std::string(int64_t{width} * done / all, '#'), width,
               done, all, task);
}

}  // namespace pipit::cli
