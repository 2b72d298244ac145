#pragma once

#include "apps/compiler/options.h"
#include "apps/compiler/plan/schedule.h"
#include "pipit/pipit.hpp"

namespace pipit::compiler {

/// A schedule that runs here and now, on the kernels that it will ship with.
class Trial {
 public:
  /// It needs `vision`, for its image recipe, only to run on a frame.
  Trial(Schedule schedule, const Context& context, const std::optional<VisionOptions>& vision = {});

  /// Each gives the outputs, which last until the next run.
  std::vector<pipit_tensor> run(const Sample& sample);
  /// The frame goes to the first image of input 0, and all other input is zero.
  std::vector<pipit_tensor> run(const pipit_frame& frame);

 private:
  std::vector<pipit_tensor> inputs() const;
  std::vector<pipit_tensor> run();

  std::vector<std::byte> file_;
  Model model_;
  Instance instance_;
};

}  // namespace pipit::compiler
