// What the command-line programs have in common.
#pragma once

#include <CLI/CLI.hpp>
#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

#include "apps/cli/commands.h"

namespace pipit::cli {

inline void add_device_options(CLI::App& command, RunSettings& settings) {
  command
      .add_option("--threads", settings.threads,
                  "Threads to use; by default, all the cores that the process may use")
      ->check(CLI::Range(1, 256));
  command.add_option("--device", settings.device, "cpu, cuda or cuda:N");
  command.add_option("--plan-cache", settings.plan_cache,
                     "A file that keeps cuDNN's plans from one start to the next");
}

/// The next file to be opened would take the number of a closed standard stream, and with it all
/// that is printed. /dev/null takes the place first. It is read-only for standard output, so that
/// printing there still fails.
inline void fill_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0)
      open("/dev/null", stream == STDERR_FILENO ? O_WRONLY : O_RDONLY);
  }
}

/// Runs the command that the words name, out of those that `define` adds. Gives the exit status.
inline int run_program(const char* name, const char* help, void (*define)(CLI::App&), int count,
                       char** words) noexcept {
  // A write past the file size limit then fails like any other, and is cleaned up.
  std::signal(SIGXFSZ, SIG_IGN);
  fill_closed_streams();
  const auto complain = [&](const char* message, const char* advice) {
    std::fflush(stdout);
    std::fprintf(stderr, "%s: %s%s\n", name, message, advice);
    return 1;
  };
  const auto check_output = [&] {
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return 0;
    return complain("cannot write to standard output", "");
  };
  try {
    CLI::App app(help, name);
    app.require_subcommand(1);
    app.get_formatter()->enable_footer_formatting(false);
    app.set_version_flag("--version", PIPIT_VERSION);
    define(app);
    try {
      app.parse(count, words);
    } catch (const CLI::Success& request) {
      app.exit(request);
    }
    return check_output();
  } catch (const CLI::ParseError& problem) {
    return complain(problem.what(), "; see --help");
  } catch (const std::bad_alloc&) {
    return complain("out of memory", "");
  } catch (const std::system_error& failure) {
    // fmt throws this when a write fails, and does not say to which file.
    return std::ferror(stdout) != 0 ? check_output() : complain(failure.what(), "");
  } catch (const std::exception& failure) {
    return complain(failure.what(), "");
  }
}

}  // namespace pipit::cli
