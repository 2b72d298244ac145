#include <nlohmann/json.hpp>

#include <chrono>
#include <cmath>
#include <deque>
#include <fstream>
#include <future>
#include <numeric>
#include <thread>

#include "apps/cli/describe.h"
#include "apps/cli/session.h"

namespace pipit::cli {
namespace {

using Json = nlohmann::ordered_json;

using Milliseconds = std::chrono::duration<double, std::milli>;

class Stopwatch {
 public:
  double elapsed_ms() const { return Milliseconds(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// The smallest time that `share` of the times do not exceed.
double percentile(std::vector<double> times, double share) {
  std::ranges::sort(times);
  return times[static_cast<size_t>(std::ceil(share * static_cast<double>(times.size()))) - 1];
}

/// The most memory that the process has had resident.
int64_t peak_resident_bytes() {
  std::ifstream status("/proc/self/status");
  int64_t kibibytes = 0;
  for (std::string word; status >> word && word != "VmHWM:";) {
  }
  status >> kibibytes;
  return kibibytes * 1024;
}

/// `runs` runs or, for 0, at least `least` of them for `span_ms`. They start `period_ms` apart, or
/// as soon as they can.
struct Series {
  size_t runs = 0, least = 0;
  double span_ms = 0, period_ms = 0;
  unsigned flags = 0;
};

std::vector<double> time_runs(Session& session, const Series& series) {
  std::vector<double> times;
  times.reserve(series.runs);
  const Stopwatch total;
  while (series.runs > 0 ? times.size() < series.runs
                         : times.size() < series.least || total.elapsed_ms() < series.span_ms) {
    const Stopwatch one;
    session.run(series.flags);
    times.push_back(one.elapsed_ms());
    if (series.period_ms > 0)
      std::this_thread::sleep_for(
          Milliseconds(series.period_ms * static_cast<double>(times.size()) - total.elapsed_ms()));
  }
  return times;
}

using Streams = std::vector<Session*>;

/// The first stream runs on this thread.
std::vector<double> time_streams(const Streams& streams, const Series& series) {
  std::vector<std::future<std::vector<double>>> others;
  for (size_t index = 1; index < streams.size(); ++index)
    others.push_back(std::async(std::launch::async, time_runs, std::ref(*streams[index]), series));
  std::vector<double> times = time_runs(*streams[0], series);
  for (auto& other : others) std::ranges::copy(other.get(), std::back_inserter(times));
  return times;
}

Json profile(Session& session, size_t runs) {
  const fb::Program& program = session.program();
  std::vector<std::vector<double>> times(program.steps()->size(), std::vector<double>(runs));
  for (size_t run = 0; run < runs; ++run) {
    Stopwatch watch;
    session.run_observed([&](size_t step) {
      times[step][run] = watch.elapsed_ms();
      watch = {};
    });
  }
  Json steps = Json::array();
  double operations = 0;
  for (const fb::Step* entry : *program.steps()) {
    const Step step = decode_step(program, *entry);
    const double ms = percentile(times[steps.size()], 0.5);
    // A group's time and arithmetic count under its last step.
    const bool joins_next = session.joins_next(steps.size());
    operations += operations_of(step);
    steps.push_back({{"op", fb::EnumNameOp(step.op)},
                     {"kernel", session.kernel_of(steps.size())},
                     {"ms", ms},
                     {"min_ms", std::ranges::min(times[steps.size()])},
                     {"gflops", joins_next ? 0 : std::exchange(operations, 0) / ms / 1e6},
                     {"operations", operations_of(step)},
                     {"joins_next", joins_next},
                     {"step", describe(step)},
                     {"nodes", nodes_of(*entry)}});
  }
  return steps;
}

void print(const Json& report) {
  if (report.contains("profile")) {
    fmt::println("{:>5} {:>9} {:>8}  {:<32} step", "", "ms", "GFLOP/s", "kernel");
    for (int index = 0; const Json& step : report["profile"]) {
      const double gflops = step["gflops"];
      fmt::println("{:>5} {:>9} {:>8}  {:<32} {}", index++,
                   step["joins_next"] ? "|" : fmt::format("{:.3f}", step["ms"].get<double>()),
                   gflops > 0 ? fmt::format("{:.1f}", gflops) : "",
                   step["kernel"].get<std::string>(), step["step"].get<std::string>());
    }
  }
  const auto number = [&](const char* key) { return report[key].get<double>(); };
  fmt::println("median {:.3f} ms, p99 {:.3f} ms, max {:.3f} ms ({} runs, {} threads)",
               number("median_ms"), number("p99_ms"), number("max_ms"), number("runs"),
               number("threads"));
  fmt::println("{:.1f} runs a second, on {:.0f}% of a core", number("runs_per_second"),
               number("cpu_percent"));
  fmt::println("first result after {:.1f} ms; memory {}, of which activations {}",
               number("first_result_ms"),
               describe_bytes(report["block_bytes"].get<uint64_t>() +
                              report["device_bytes"].get<uint64_t>()),
               describe_bytes(report["arena_bytes"]));
}

}  // namespace

void bench(const BenchArguments& arguments) {
  const int64_t resident_before = peak_resident_bytes();
  const Stopwatch loading;
  Model model = open_model(arguments.model);
  const double open_ms = loading.elapsed_ms();
  Session session(std::move(model), arguments.settings);
  const double load_ms = loading.elapsed_ms();
  session.set_random_inputs();
  const double first_result_ms = load_ms + time_runs(session, {.runs = 1})[0];
  Streams streams{&session};
  std::deque<Session> others;
  while (std::ssize(streams) < arguments.streams) {
    streams.push_back(&others.emplace_back(session, arguments.settings));
    streams.back()->set_random_inputs();
  }
  const unsigned flags =
      arguments.is_io_on_device ? PIPIT_INPUTS_ON_DEVICE | PIPIT_OUTPUTS_ON_DEVICE : 0;
  time_streams(streams, {.least = 2, .span_ms = 200, .flags = flags});
  const int64_t resident = peak_resident_bytes() - resident_before;

  const double period_ms = arguments.frames_per_second > 0 ? 1000 / arguments.frames_per_second : 0;
  const std::clock_t cpu_before = std::clock();
  const Stopwatch wall;
  const std::vector<double> times =
      time_streams(streams, {static_cast<size_t>(arguments.runs), 10, 1000, period_ms, flags});
  const double seconds = wall.elapsed_ms() / 1000,
               cpu_seconds = static_cast<double>(std::clock() - cpu_before) / CLOCKS_PER_SEC;

  Json report{
      {"median_ms", percentile(times, 0.5)},
      {"p99_ms", percentile(times, 0.99)},
      {"min_ms", std::ranges::min(times)},
      {"max_ms", percentile(times, 1)},
      {"mean_ms", std::reduce(times.begin(), times.end()) / static_cast<double>(times.size())},
      {"open_ms", open_ms},
      {"create_ms", load_ms - open_ms},
      {"first_result_ms", first_result_ms},
      {"runs_per_second", static_cast<double>(times.size()) / seconds},
      {"cpu_percent", 100 * cpu_seconds / seconds},
      {"added_resident_bytes", resident},
      {"arena_bytes", session.backend().device() == Device::cpu ? session.memory().arena_bytes
                                                                : session.program().arena_bytes()},
      {"block_bytes", session.memory().block_bytes},
      {"device_bytes", session.memory().device_bytes},
      {"runs", times.size()},
      {"threads", session.backend().context().threads()}};
  if (arguments.profile) report["profile"] = profile(session, std::min<size_t>(times.size(), 100));
  if (arguments.json) {
    fmt::println("{}", report.dump(-1, ' ', false, Json::error_handler_t::replace));
  } else {
    print(report);
  }
}

}  // namespace pipit::cli
