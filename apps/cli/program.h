// What the command-line programs have in common.
#pragma once

#include <CLI/CLI.hpp>

#include <csignal>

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

/// Runs the command that the words name, out of those that `define` adds. Gives the exit status.
inline int run_program(const char* name, const char* help, void (*define)(CLI::App&), int count,
                       char** words) noexcept {
  // A write past the file size limit then fails like any other, and is cleaned up.
  std::signal(SIGXFSZ, SIG_IGN);
  const auto complain = [&](const char* message, const char* advice) {
    std::fflush(stdout);
    std::fprintf(stderr, "%s: %s%s\n", name, message, advice);
    return 1;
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
    return 0;
  } catch (const CLI::ParseError& problem) {
    return complain(problem.what(), "; see --help");
  } catch (const std::bad_alloc&) {
    return complain("out of memory", "");
  } catch (const std::exception& failure) {
    return complain(failure.what(), "");
  }
}

}  // namespace pipit::cli
