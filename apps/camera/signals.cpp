#include "apps/camera/signals.h"

#include <unistd.h>

#include <atomic>
#include <csignal>

namespace pipit::camera {
namespace {

std::atomic<int>& interrupts() {
  static constinit std::atomic<int> count = 0;
  return count;
}

}  // namespace

void catch_interrupts() {
  struct sigaction action{}, hangup{}, tick{};
  // Without SA_RESTART, each tick breaks off a system call that waits, such as a write to a pipe.
  tick.sa_handler = [](int /*signal*/) { alarm(1); };
  sigaction(SIGALRM, &tick, nullptr);
  action.sa_handler = [](int /*signal*/) {
    if (interrupts()++ == 0) alarm(1);
  };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
  // Under nohup, the program outlives its terminal.
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
  // A closed pipe then fails a write, and gets a message.
  std::signal(SIGPIPE, SIG_IGN);
}

int interrupt_count() { return interrupts(); }

}  // namespace pipit::camera
