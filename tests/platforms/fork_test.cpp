// What a child of fork() can do with the contexts and instances that it inherits.
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <latch>
#include <thread>

#include "apps/cli/session.h"
#include "runtime/context.h"
#include "tests/support/models.h"
#include "tests/support/test_model.h"

namespace pipit::test {
namespace {

cpu_set_t own_affinity() {
  cpu_set_t mask{};
  sched_getaffinity(0, sizeof mask, &mask);
  return mask;
}

bool has_affinity(const cpu_set_t& expected) {
  const cpu_set_t mask = own_affinity();
  return CPU_EQUAL(&mask, &expected);
}

/// Whether `check` holds in a child, which neither hangs nor has its affinity changed.
bool holds_in_child(const std::function<bool()>& check) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    const cpu_set_t mask = own_affinity();
    _exit(check() && has_affinity(mask) ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

std::vector<float> result_of(cli::Session& session) { return run_on(session.instance(), 0.5F); }

TEST_CASE("a child runs, creates and destroys instances, and gets the parent's bits") {
  const TestModel model(small_network);
  const cpu_set_t mask = own_affinity();
  for (const std::string& library : cli::library_names(Device::cpu)) {
    CAPTURE(library);
    const cli::RunSettings settings{.threads = 2, .kernels = {library}};
    auto backend = std::make_shared<const cli::Backend>(settings);
    std::optional<cli::Session> session(std::in_place, model.load(), settings, backend);
    const std::vector<float> expected = result_of(*session);
    CHECK(holds_in_child([&] {
      bool is_right = result_of(*session) == expected &&
                      holds_in_child([&] { return result_of(*session) == expected; });
      session.emplace(model.load(), settings, std::move(backend));
      is_right &= result_of(*session) == expected;
      session.emplace(model.load(), settings);
      return is_right && result_of(*session) == expected;
    }));
    CHECK(result_of(*session) == expected);
  }
  CHECK(has_affinity(mask));
}

TEST_CASE("a child does not take itself for a worker") {
  Context context;
  REQUIRE(context.create_cpu(2).ok());
  CHECK(holds_in_child([&] {
    const Turn turn(*context.get());
    std::array<int, 2> runs{};
    context.get()->parallel_for(2, [&](int task) { ++runs[task]; });
    return runs == std::array{1, 1};
  }));
  CHECK(holds_in_child(
      [&] { return context.pin(std::array{sched_getcpu()}).code() == PIPIT_INVALID_ARGUMENT; }));
}

TEST_CASE("a child runs though other threads were inside a run at the fork") {
  const TestModel model(small_network);
  for (const std::string& library : cli::library_names(Device::cpu)) {
    cli::Session session(model.load(), {.threads = 2, .kernels = {library}});
    const std::vector<float> expected = result_of(session);
    DeviceContext& context = *session.backend().context().get();
    std::latch all_inside(2), forked(1);
    const std::jthread driver([&] {
      const Turn turn(context);
      context.parallel_for(2, [&](int /*task*/) {
        all_inside.count_down();
        forked.wait();
      });
    });
    all_inside.wait();
    CHECK(holds_in_child([&] { return result_of(session) == expected; }));
    forked.count_down();
  }
}

TEST_CASE("a child folds constants on the pool that the parent's compiler started") {
  const char* const graph =
      "(float[128,128] x, float[128,128] w) => (float[] y) { s = Sin(w) y = Add(x, s) }";
  const TestModel parents(graph);
  CHECK(holds_in_child([&] { return TestModel(graph).file() == parents.file(); }));
}

}  // namespace
}  // namespace pipit::test
