// Uses the library from several threads at once. It needs no compiler, so that a build of it under
// ThreadSanitizer is quick.
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <thread>

#include "tests/soak/stream.h"

namespace pipit::test {
namespace {

namespace fs = std::filesystem;

/// Large enough that their steps are shared among threads.
const std::array files{PIPIT_RELEASED "/1/bf16_block.pipit", PIPIT_RELEASED "/2/int8_block.pipit"};
constexpr int thread_count = 3, rounds = 3;

template <class Work>
void on_each_thread(const Work& work) {
  std::vector<std::jthread> threads;
  for (int index = 0; index < thread_count; ++index) threads.emplace_back(work, index);
}

TEST_CASE("instances of one model run at once on their own contexts, with one copy of weights") {
  for (const char* file : files) {
    const Model model = cli::open_model(file);
    const cli::Backend first_backend({.threads = 2});
    Stream first(model, first_backend.context());
    const std::vector<float> expected = first.answer();
    on_each_thread([&](int index) {
      const cli::Backend backend({.threads = 2});
      Stream stream(model, backend.context(), {}, index == 0 ? nullptr : &first);
      for (int round = 0; round < rounds; ++round) CHECK(stream.answer() == expected);
    });
  }
}

TEST_CASE("instances are made, run and destroyed at once on a shared context") {
  const cli::Backend backend({.threads = 2});
  for (const char* file : files) {
    const Model model = cli::open_model(file);
    for (const std::string& library : cli::library_names(Device::cpu)) {
      const std::vector<float> expected = Stream(model, backend.context(), {library}).answer();
      on_each_thread([&](int /*index*/) {
        for (int round = 0; round < (library == "simd" ? rounds : 1); ++round)
          CHECK(Stream(model, backend.context(), {library}).answer() == expected);
      });
    }
  }
}

TEST_CASE("workers are pinned while another thread runs") {
  const Model model = cli::open_model(files[0]);
  Context cpu;
  REQUIRE(cpu.create_cpu(2).ok());
  on_each_thread([&](int index) {
    if (index == 0) CHECK(cpu.pin(std::array{sched_getcpu()}).ok());
    CHECK(!Stream(model, cpu, {"simd"}).answer().empty());
  });
}

TEST_CASE("a model's file is replaced, opened and closed while the old model runs") {
  const fs::path path = fs::temp_directory_path() / fmt::format("pipit-{}", getpid()),
                 next = path.string() + ".new";
  fs::copy_file(files[0], path, fs::copy_options::overwrite_existing);
  const cli::Backend backend({.threads = 2});
  const Model old = cli::open_model(path);
  Stream running(old, backend.context());
  const std::array expected{running.answer(),
                            Stream(cli::open_model(files[1]), backend.context()).answer()};
  REQUIRE(expected[0] != expected[1]);

  std::atomic<bool> is_done = false;
  const std::jthread camera([&] {
    do {
      CHECK(running.answer() == expected[0]);
    } while (!is_done);
  });
  for (int update = 1; update <= 2 * rounds; ++update) {
    fs::copy_file(files[update % 2], next);
    fs::rename(next, path);
    CHECK(Stream(cli::open_model(path), backend.context()).answer() == expected[update % 2]);
  }
  is_done = true;
  fs::remove(path);
}

}  // namespace
}  // namespace pipit::test
