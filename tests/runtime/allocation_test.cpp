// The linker sends every allocation of statically linked code, which is all of ours, through the
// wrappers here. oneDNN's own show in the heap's total.
#include <malloc.h>

#include <atomic>

#include "apps/cli/session.h"
#include "tests/support/models.h"
#include "tests/support/test_model.h"

namespace {

std::atomic<int64_t>& allocations() {
  static std::atomic<int64_t> count = 0;
  return count;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker's names
// Two arguments cover every function that tests/CMakeLists.txt wraps.
#define COUNT_CALLS(name)                              \
  extern "C" void* __real_##name(size_t, size_t);      \
  extern "C" void* __wrap_##name(size_t a, size_t b) { \
    ++allocations();                                   \
    return __real_##name(a, b);                        \
  }
COUNT_CALLS(malloc)
COUNT_CALLS(calloc)
COUNT_CALLS(realloc)
COUNT_CALLS(aligned_alloc)
COUNT_CALLS(_Znwm)
COUNT_CALLS(_Znam)
COUNT_CALLS(_ZnwmSt11align_val_t)
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace pipit::test {
namespace {

TEST_CASE("a run allocates nothing in our code") {
  const TestModel model(small_network);
  REQUIRE(allocations() > 0);
  for (const std::string& library : cli::library_names(Device::cpu)) {
    cli::Session session(model.load(), {.threads = 2, .kernels = {library}});
    session.set_random_inputs();
    const int64_t before = allocations();
    for (int run = 0; run < 20; ++run) session.run();
    const int64_t ours = allocations() - before;
    CHECK(ours == 0);
  }
}

// On one thread: a worker's own cache of freed blocks fills whenever it happens to get a task.
TEST_CASE("oneDNN's heap does not grow from run to run") {
  const TestModel model(small_network);
  cli::Session session(model.load(), {.threads = 1, .kernels = {"onednn"}});
  session.set_random_inputs();
  const auto heap_after = [&](int runs) {
    while (runs-- > 0) session.run();
    return mallinfo2().uordblks;
  };
  const size_t warm = heap_after(200), later = heap_after(1000);
  CHECK(later <= warm);
}

}  // namespace
}  // namespace pipit::test
