#pragma once

#include "apps/compiler/options.h"
#include "apps/compiler/plan/schedule.h"
#include "pipit/pipit.hpp"

namespace pipit::compiler {

/// A schedule that runs here and now, on the kernels that it will ship with.
class Trial {
 public:
  Trial(Schedule schedule, const Context& context);

  /// The outputs, which last until the next run.
  std::vector<Constant> run(const Sample& sample);

 private:
  std::vector<std::byte> file_;
  Model model_;
  Instance instance_;
};

}  // namespace pipit::compiler
