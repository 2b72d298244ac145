#include "apps/cli/layer_check.h"

#include <cmath>

#include "apps/cli/describe.h"
#include "apps/compiler/graph/evaluate.h"
#include "runtime/instance.h"
#include "schema/groups.h"

namespace pipit::cli {
namespace {

/// A sum that differs in its last bit may tip each rounding over, and later stages carry that on.
bool is_within_a_step(const Step& step, const compiler::Constant& got) {
  const std::vector<float> ours = got.values<float>(),
                           exact = compiler::Constant::borrow(step.output()).values<float>();
  const float own = step.output().grid.scale;
  float inner = 0, largest = 0;
  for (const Stage& stage : step.epilogue) inner += grid_of(stage).scale;
  for (const float value : exact) largest = std::max(largest, std::abs(value));
  // A rounding inside the epilogue that tips may be scaled up by what follows it, but seldom tips.
  const size_t allowed = inner > 0 ? exact.size() / 1000 + 1 : 0;
  size_t further = 0;
  for (size_t at = 0; at < exact.size(); ++at)
    further += std::abs(ours[at] - exact[at]) > 1.01F * own + 1e-5F * largest ? 1 : 0;
  return further <= allowed;
}

}  // namespace

float coarsest_rounding(const Step& step) {
  float coarsest = step.output().grid.scale;
  for (const Stage& stage : step.epilogue) coarsest = std::max(coarsest, grid_of(stage).scale);
  return coarsest;
}

int check_quantized_layers(Session& session) {
  const fb::Program& program = session.program();
  const pipit_instance& instance = *session.instance().get();
  check(session.instance().reset_state());
  // The arena as it was before the step, which may work in place.
  const std::span arena(instance.regions[Storage::arena],
                        used_arena_bytes(program, [](int, int) { return false; }));
  std::vector<std::byte> before(arena.begin(), arena.end());
  Regions regions = instance.regions;
  regions[Storage::arena] = before.data();

  int count = 0;
  std::string finding;
  session.run_observed([&](size_t index) {
    const fb::Step& entry = *program.steps()->Get(index);
    const Step step = decode_step(program, entry, regions);
    if (has_quantized_tensor(step) && finding.empty()) {
      ++count;
      compiler::evaluate(step);
      if (!is_within_a_step(step, session.read(entry.outputs()->Get(0))))
        finding =
            fmt::format("step {} on {}, which runs {}, is more than one step from exact arithmetic",
                        index, session.kernel_of(index), nodes_of(entry));
    }
    std::ranges::copy(arena, before.begin());
  });
  if (!finding.empty()) fail("{}", finding);
  return count;
}

}  // namespace pipit::cli
