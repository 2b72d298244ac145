#include <random>

#include "apps/compiler/plan/schedule.h"
#include "tests/support/test_model.h"

namespace pipit::test {
namespace {

using namespace compiler;

/// Each step makes a buffer of random size from a few recent ones.
Schedule random_schedule(std::mt19937& random, int steps, int reach) {
  Schedule schedule;
  for (int index = 0; index < steps; ++index) {
    ScheduledStep& step = schedule.steps.emplace_back();
    for (int read = 0; read < 2 && index > 0; ++read)
      step.inputs.push_back(index - 1 - static_cast<int>(random() % std::min(index, reach)));
    step.outputs = {schedule.add_buffer(
        Role::temporary, DataType::f32,
        Layout::row_major({int64_t{16} << (random() % 7), 1 + static_cast<int>(random() % 3)}))};
  }
  plan_arena(schedule);
  return schedule;
}

int count_collisions(const Schedule& schedule) {
  const std::vector<Lifetime> lifetimes = schedule.lifetimes();
  int collisions = 0;
  for (int a = 0; a < std::ssize(lifetimes); ++a) {
    const Buffer& one = schedule.buffers[a];
    if (one.offset + one.bytes() > schedule.arena_bytes) ++collisions;
    for (int b = a + 1; b <= lifetimes[a].last; ++b) {
      const Buffer& other = schedule.buffers[b];
      if (one.offset < other.offset + other.bytes() && other.offset < one.offset + one.bytes())
        ++collisions;
    }
  }
  return collisions;
}

TEST_CASE(
    "buffers that are alive together never overlap, and the arena is within 10% of their peak") {
  std::mt19937 random(5);
  for (int trial = 0; trial < 60; ++trial) {
    const Schedule schedule = random_schedule(random, 80, 1 + trial % 12);
    REQUIRE(count_collisions(schedule) == 0);
    CHECK(schedule.arena_bytes >= schedule.live_bytes);
    CHECK(schedule.arena_bytes * 10 <= schedule.live_bytes * 11);
  }
}

TEST_CASE("a graph too wide to search still gets a sound plan") {
  std::mt19937 random(5);
  CHECK(count_collisions(random_schedule(random, 6000, 6000)) == 0);
}

}  // namespace
}  // namespace pipit::test
