#pragma once

#include "apps/compiler/options.h"
#include "apps/compiler/plan/schedule.h"

namespace pipit::compiler {

/// The bytes of a .pipit file with one program for each schedule. Equal constants are stored once.
std::vector<std::byte> write_model(std::vector<Schedule> schedules, const Options& options);

}  // namespace pipit::compiler
