#include "apps/camera/signals.h"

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
  struct sigaction action{}, hangup{};
  action.sa_handler = [](int /*signal*/) { ++interrupts(); };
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
