// Runs a model and then remakes everything, many times, and fails unless the process stays as it
// was. Usage: pipit_soak MODEL RUNS CYCLES [LIBRARY]
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <fstream>

#include "tests/soak/stream.h"

namespace pipit::test {
namespace {

struct Footprint {
  int64_t resident_kb = 0, mapped_kb = 0, threads = count_in("/proc/self/task"),
          descriptors = count_in("/proc/self/fd");

  Footprint() {
    std::ifstream("/proc/self/statm") >> mapped_kb >> resident_kb;
    for (int64_t* pages : {&mapped_kb, &resident_kb}) *pages *= sysconf(_SC_PAGESIZE) / 1024;
  }

  static int64_t count_in(const char* folder) {
    return std::distance(std::filesystem::directory_iterator(folder), {});
  }
};

/// The first tenth warms up. Gives whether the rest left the process flat.
template <class Work>
bool soak(const char* name, size_t count, const Work& work) {
  using Clock = std::chrono::steady_clock;
  // The heap's own unevenness. One leaked byte for each of a million runs is four times as much.
  constexpr int64_t slack_kb = 256;
  std::vector<float> times(count, 1);
  for (size_t warm_up = 0; warm_up < count / 10; ++warm_up) work();
  // A thread that has been joined is listed for a moment longer.
  const auto settled = [] {
    usleep(50'000);
    return Footprint();
  };
  const Footprint before = settled();
  for (float& time : times) {
    const auto start = Clock::now();
    work();
    time = std::chrono::duration<float, std::micro>(Clock::now() - start).count();
  }
  const Footprint after = settled();
  std::ranges::sort(times);
  fmt::println("{} {}: p50 {:.1f} us, p99.9 {:.1f} us, maximum {:.1f} us", count, name,
               times[count / 2], times[count * 999 / 1000], times.back());
  fmt::println("  resident {} to {} kB, mapped {} to {} kB, {} to {} threads, {} to {} descriptors",
               before.resident_kb, after.resident_kb, before.mapped_kb, after.mapped_kb,
               before.threads, after.threads, before.descriptors, after.descriptors);
  return after.resident_kb <= before.resident_kb + slack_kb &&
         after.mapped_kb <= before.mapped_kb + slack_kb && after.threads == before.threads &&
         after.descriptors == before.descriptors;
}

struct Application {
  Application(const std::string& file, const cli::Strings& kernels)
      : model(cli::open_model(file)), stream(model, backend.context(), kernels) {}

  Model model;
  cli::Backend backend{{.threads = 2}};
  Stream stream;
};

bool is_flat(const cli::Strings& words) {
  if (words.size() < 3 || std::stoul(words[1]) == 0 || std::stoul(words[2]) == 0)
    cli::fail("usage: pipit_soak MODEL RUNS CYCLES [LIBRARY]");
  const cli::Strings kernels(words.begin() + 3, words.end());
  Application lasting(words[0], kernels);
  const std::vector<float> expected = lasting.stream.answer();
  const auto run = [&](Stream& stream) {
    if (!std::ranges::equal(stream.run(), expected)) cli::fail("an answer changed");
  };
  const bool runs = soak("runs", std::stoul(words[1]), [&] { run(lasting.stream); });
  const bool cycles = soak("cycles", std::stoul(words[2]), [&] {
    Application passing(words[0], kernels);
    run(passing.stream);
  });
  return runs && cycles;
}

}  // namespace
}  // namespace pipit::test

int main(int count, char** words) try {
  return pipit::test::is_flat({words + 1, words + count}) ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
