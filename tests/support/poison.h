#pragma once

#include <cstring>

#include "apps/cli/session.h"
#include "runtime/instance.h"

namespace pipit::test {

/// Fills the arena and scratch with NaN, so that reading what no step wrote shows in the outputs.
inline void poison(cli::Session& session) {
  const pipit_instance& instance = *session.instance().get();
  if (instance.executor != nullptr) {
    const Turn turn(*instance.context);
    instance.executor->fill(instance.regions[Storage::arena], 0xff, session.program().arena_bytes(),
                            nullptr);
    return;
  }
  std::memset(instance.regions[Storage::arena], 0xff, session.memory().arena_bytes);
  std::memset(instance.scratch, 0xff, session.memory().scratch_bytes);
}

}  // namespace pipit::test
