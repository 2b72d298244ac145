#include <doctest/doctest.h>
#include <sched.h>
#include <unistd.h>

#include <climits>
#include <filesystem>
#include <fstream>
#include <thread>

#include "pipit/pipit.hpp"
#include "platforms/cpu/usable_cores.h"
#include "runtime/context.h"

namespace pipit::test {
namespace {

namespace fs = std::filesystem;

/// How many of this process's threads are in one of the kernel's `states`.
int count_threads(std::string_view states = "RSD") {
  int count = 0;
  for (const auto& task : fs::directory_iterator("/proc/self/task")) {
    std::string line;
    std::getline(std::ifstream(task.path() / "stat"), line);
    if (!line.empty() && states.find(line[line.rfind(')') + 2]) != std::string_view::npos) ++count;
  }
  return count;
}

TEST_CASE("a context of one thread creates none") {
  const int before = count_threads();
  Context one, four;
  REQUIRE(one.create_cpu(1).ok());
  CHECK(count_threads() <= before);
  REQUIRE(four.create_cpu(4).ok());
  CHECK(count_threads() >= 4);
  CHECK(four.create_cpu(-1).code() == PIPIT_INVALID_ARGUMENT);
}

TEST_CASE("every task runs once, with more threads than cores and from inside a task") {
  for (const int threads : {1, 2, 9}) {
    Context context;
    REQUIRE(context.create_cpu(threads).ok());
    for (int tasks = 0; tasks < 200; ++tasks) {
      const Turn turn(*context.get());
      std::vector<int> runs(tasks);
      context.get()->parallel_for(
          tasks, [&](int task) { context.get()->parallel_for(2, [&](int) { ++runs[task]; }); });
      REQUIRE(std::ranges::count(runs, 2) == tasks);
    }
  }
}

TEST_CASE("workers fall asleep after a turn") {
  Context context;
  REQUIRE(context.create_cpu(3).ok());
  {
    const Turn turn(*context.get());
    context.get()->parallel_for(3, [](int) {});
  }
  for (int wait = 0; wait < 5000 && count_threads("R") > 1; ++wait)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  CHECK(count_threads("R") == 1);
}

TEST_CASE("a turn flushes denormals on every thread, and gives the caller its mode back") {
  const auto halved = [] {
    const volatile float smallest = std::numeric_limits<float>::min();
    return std::bit_cast<uint32_t>(smallest / 2);
  };
  Context context;
  REQUIRE(context.create_cpu(2).ok());
  std::array<uint32_t, 2> results{1, 1};
  {
    const Turn turn(*context.get());
    context.get()->parallel_for(2, [&](int task) { results[task] = halved(); });
  }
  CHECK(results == std::array{0U, 0U});
  CHECK(halved() != 0);

  SUBCASE("unless it is told to keep them") {
    const Turn turn(*context.get(), Denormals::kept);
    context.get()->parallel_for(2, [&](int task) { results[task] = halved(); });
    CHECK(results == std::array{1U << 22, 1U << 22});
  }
  SUBCASE("or is on a bare-metal context") {
    pipit_context_memory memory{};
    Context bare;
    REQUIRE(bare.create_baremetal(memory).ok());
    const Turn turn(*bare.get());
    CHECK(halved() == 1U << 22);
  }
}

TEST_CASE("workers can be pinned to cores that exist") {
  Context context;
  REQUIRE(context.create_cpu(2).ok());
  CHECK(context.pin(std::array{sched_getcpu()}).ok());
  CHECK(context.pin(std::array{-1}).code() == PIPIT_INVALID_ARGUMENT);
  CHECK(context.pin(std::array{0, 1}).code() == PIPIT_INVALID_ARGUMENT);
}

TEST_CASE("a worker stays off whichever core its caller is on") {
  cpu_set_t allowed{};
  REQUIRE(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
  Context context;
  REQUIRE(context.create_cpu(2).ok());
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (!CPU_ISSET(core, &allowed)) continue;
    cpu_set_t workers{};
    std::jthread([&] {
      cpu_set_t own{};
      CPU_SET(core, &own);
      sched_setaffinity(0, sizeof own, &own);
      std::atomic<bool> has_started = false;
      const Turn turn(*context.get());
      context.get()->parallel_for(2, [&](int task) {
        if (task == 1) has_started = sched_getaffinity(0, sizeof workers, &workers) == 0;
        while (!has_started) std::this_thread::yield();
      });
    }).join();
    CHECK(CPU_COUNT(&workers) == std::max(CPU_COUNT(&allowed) - 1, 1));
    CHECK((CPU_ISSET(core, &workers) != 0) == (CPU_COUNT(&allowed) == 1));
  }
}

TEST_CASE("the default thread count follows the affinity mask") {
  int threads = 0;
  std::jthread([&] {
    cpu_set_t mask{};
    CPU_SET(sched_getcpu(), &mask);
    Context context;
    if (sched_setaffinity(0, sizeof mask, &mask) == 0 && context.create_cpu().ok())
      threads = context.threads();
  }).join();
  CHECK(threads == 1);
}

TEST_CASE("the tightest quota of a cgroup and its ancestors counts") {
  const fs::path root = fs::temp_directory_path() / ("pipit-cgroup-" + std::to_string(getpid()));
  const auto write = [&](const fs::path& name, const char* text) {
    fs::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  };
  const auto cores = [&] { return cgroup_cores((root / "self").c_str(), root.c_str()); };
  write("self", "0::/robot/camera\n");
  write("robot/camera/cpu.max", "max 100000\n");
  CHECK(cores() == INT_MAX);
  write("robot/cpu.max", "350000 100000\n");
  CHECK(cores() == 3);
  write("cpu.max", "50000 100000\n");
  CHECK(cores() == 1);

  write("self", "4:cpuset:/other\n3:cpu,cpuacct:/box\n");
  write("cpu/box/cpu.cfs_quota_us", "200000\n");
  write("cpu/box/cpu.cfs_period_us", "100000\n");
  CHECK(cores() == 2);
  fs::remove_all(root);
}

}  // namespace
}  // namespace pipit::test
