#include <nlohmann/json.hpp>

#include <chrono>
#include <cmath>

#include "apps/cli/describe.h"
#include "apps/cli/session.h"

namespace pipit::cli {
namespace {

using Json = nlohmann::ordered_json;

class Stopwatch {
 public:
  double elapsed_ms() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// The smallest time that `share` of the times do not exceed.
double percentile(std::vector<double> times, double share) {
  std::ranges::sort(times);
  return times[static_cast<size_t>(std::ceil(share * static_cast<double>(times.size()))) - 1];
}

/// Times `runs` runs or, for 0, at least `least` of them for `span_ms`.
std::vector<double> time_runs(Session& session, unsigned flags, size_t runs, size_t least,
                              double span_ms) {
  std::vector<double> times;
  times.reserve(runs);
  const Stopwatch total;
  while (runs > 0 ? times.size() < runs : times.size() < least || total.elapsed_ms() < span_ms) {
    const Stopwatch one;
    session.run(flags);
    times.push_back(one.elapsed_ms());
  }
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
  for (const fb::Step* entry : *program.steps()) {
    const Step step = decode_step(program, *entry);
    const double ms = percentile(times[steps.size()], 0.5);
    steps.push_back({{"op", fb::EnumNameOp(step.op)},
                     {"kernel", session.kernel_of(steps.size())},
                     {"ms", ms},
                     {"gflops", operations_of(step) / ms / 1e6},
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
      fmt::println("{:>5} {:>9.3f} {:>8}  {:<32} {}", index++, step["ms"].get<double>(),
                   gflops > 0 ? fmt::format("{:.1f}", gflops) : "",
                   step["kernel"].get<std::string>(), step["step"].get<std::string>());
    }
  }
  const auto number = [&](const char* key) { return report[key].get<double>(); };
  fmt::println("median {:.3f} ms, p99 {:.3f} ms, max {:.3f} ms ({} runs, {} threads)",
               number("median_ms"), number("p99_ms"), number("max_ms"), number("runs"),
               number("threads"));
  fmt::println("first result after {:.1f} ms; memory {}, of which activations {}",
               number("first_result_ms"),
               describe_bytes(report["block_bytes"].get<uint64_t>() +
                              report["device_bytes"].get<uint64_t>()),
               describe_bytes(report["arena_bytes"]));
}

}  // namespace

void bench(const BenchArguments& arguments) {
  const Stopwatch loading;
  Session session(open_model(arguments.model), arguments.settings);
  const double load_ms = loading.elapsed_ms();
  session.set_random_inputs();
  const double first_result_ms = load_ms + time_runs(session, 0, 1, 0, 0)[0];
  const unsigned flags =
      arguments.is_io_on_device ? PIPIT_INPUTS_ON_DEVICE | PIPIT_OUTPUTS_ON_DEVICE : 0;
  time_runs(session, flags, 0, 2, 200);
  const std::vector<double> times = time_runs(session, flags, arguments.runs, 10, 1000);

  Json report{{"median_ms", percentile(times, 0.5)},
              {"p99_ms", percentile(times, 0.99)},
              {"max_ms", percentile(times, 1)},
              {"first_result_ms", first_result_ms},
              {"arena_bytes", session.program().arena_bytes()},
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
