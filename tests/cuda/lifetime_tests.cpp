// These need the test double, which aborts on a call inside a capture or a stray pointer.
#include <algorithm>

#include "apps/cli/session.h"
#include "tests/cuda/double/recorder.h"
#include "tests/support/test_model.h"

namespace pipit::test {
namespace {

using stand_in::recorder;

constexpr const char* both_libraries =
    R"((float[1,4,3,3] x, float[4,4,3,3] w1, float[4,2] w2) => (float[] y) {
    a = Conv(x, w1)
    b = Flatten(a)
    c = MatMul(b, w2)
    y = Relu(c)
  })";

struct Fresh {
  const TestModel model{both_libraries};
  const cli::RunSettings settings{.kernels = {"cudnn"}, .device = "cuda"};

  Fresh() { recorder() = {}; }

  /// The recorded calls that are among `wanted`.
  static Strings calls_among(const Strings& wanted) {
    Strings found;
    std::ranges::copy_if(recorder().calls, std::back_inserter(found), [&](const std::string& call) {
      return std::ranges::count(wanted, call) > 0;
    });
    return found;
  }

  std::vector<std::byte> answer() const {
    cli::Session session(model.load(), settings);
    std::ranges::fill(floats_of(session.inputs()[0]), 1.0F);
    session.run();
    return session.read_outputs()[0].bytes;
  }
};

TEST_CASE_FIXTURE(Fresh, "handles are made on first use, and released in reverse order") {
  answer();
  const Strings order{"cuStreamCreate",
                      "cudnnCreate",
                      "cublasCreate",
                      "cublasDestroy",
                      "cudnnDestroy",
                      "cuStreamDestroy_v2",
                      "cuDevicePrimaryCtxRelease_v2"};
  CHECK(calls_among(order) == order);
  CHECK(recorder().alive.empty());

  recorder() = {};
  const cli::Session own_kernels_only(model.load(), {.device = "cuda"});
  CHECK(calls_among({"cudnnCreate", "cublasCreate"}).empty());
  CHECK(recorder().current_contexts.empty());
}

TEST_CASE_FIXTURE(Fresh,
                  "memory is reserved at creation, and a run is one replay between two copies") {
  for (const bool is_integrated : {false, true}) {
    recorder() = {.is_integrated = is_integrated};
    cli::Session session(model.load(), settings);
    CHECK(calls_among({"cuMemAlloc"}).size() == 2);
    CHECK((session.inputs()[0].data == session.inputs()[0].device_data) == is_integrated);
    recorder().calls.clear();
    session.run();
    std::erase(recorder().calls, "cuCtxPushCurrent_v2");
    CHECK(recorder().calls == (is_integrated
                                   ? Strings{"cuGraphLaunch", "cuStreamSynchronize"}
                                   : Strings{"cuMemcpyHtoDAsync", "cuGraphLaunch",
                                             "cuMemcpyDtoHAsync", "cuStreamSynchronize"}));
    CHECK(model.error(settings) < 1e-6);
  }
}

TEST_CASE_FIXTURE(Fresh,
                  "when any one call fails, the answer is right or an error, and nothing leaks") {
  const std::vector<std::byte> bytes = answer();
  const std::span expected(reinterpret_cast<const float*>(bytes.data()), 2);
  const int64_t calls = -1 - recorder().calls_until_failure;
  int errors = 0;
  for (int64_t failing = 0; failing < calls; ++failing) {
    CAPTURE(failing);
    recorder() = {.calls_until_failure = failing};
    try {
      const std::vector<std::byte> got = answer();
      CHECK(reinterpret_cast<const float*>(got.data())[0] == doctest::Approx(expected[0]));
      CHECK(reinterpret_cast<const float*>(got.data())[1] == doctest::Approx(expected[1]));
    } catch (const std::runtime_error& failure) {
      CHECK(std::string(failure.what()).find("the double was told to") != std::string::npos);
      ++errors;
    }
    REQUIRE(recorder().alive.empty());
    REQUIRE(recorder().capture == nullptr);
    REQUIRE(recorder().current_contexts.empty());
  }
  CHECK(errors > 30);
}

TEST_CASE_FIXTURE(Fresh, "what does not fit is named") {
  Context context;
  CHECK(std::string(context.create_cuda({.device = 3}).message()) ==
        "there is no GPU 3: this machine has 1");
  CHECK_THROWS_WITH(
      cli::Session(TestModel(both_libraries, {.devices = {Device::cpu}}).load(), settings),
      doctest::Contains("no program for cuda"));
  recorder().driver_version = 11'040;
  CHECK(doctest::String(context.create_cuda().message()) ==
        doctest::Contains("toolkit, but the driver supports CUDA 11.4"));
}

}  // namespace
}  // namespace pipit::test
