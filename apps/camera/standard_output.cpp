#include "apps/camera/standard_output.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstring>

#include "apps/camera/signals.h"
#include "apps/cli/failure.h"

namespace pipit::camera {

bool print(std::string_view text) {
  // A write that blocked could not be interrupted. Once poll says so, a pipe takes PIPE_BUF bytes.
  constexpr int poll_milliseconds = 100;
  pollfd output{.fd = STDOUT_FILENO, .events = POLLOUT};
  for (std::string_view rest = text; !rest.empty();) {
    if (poll(&output, 1, poll_milliseconds) > 0) {
      const ssize_t written =
          write(output.fd, rest.data(), std::min<size_t>(rest.size(), PIPE_BUF));
      if (written < 0 && errno != EINTR && errno != EAGAIN)
        cli::fail("cannot write the results: {}", std::strerror(errno));
      rest.remove_prefix(std::max<ssize_t>(written, 0));
    } else if (interrupt_count() > 0 && rest.size() == text.size()) {
      return false;
    } else if (interrupt_count() > 1) {
      cli::fail("cannot write the results: their reader has stopped within a line");
    }
  }
  return true;
}

}  // namespace pipit::camera
