#pragma once

#include <functional>

#include "apps/cli/backend.h"
#include "apps/cli/failure.h"
#include "apps/compiler/graph/constant.h"
#include "apps/io/npy.h"
#include "pipit/pipit.hpp"
#include "runtime/model.h"

namespace pipit::cli {

/// A model, the contexts that the settings ask for, and an instance.
class Session {
 public:
  /// Makes its own backend, unless it is given one for the same device and threads.
  Session(Model model, const RunSettings& settings, std::shared_ptr<const Backend> backend = {});

  /// Another stream of `first`, with its model and packed weights.
  Session(const Session& first, const RunSettings& settings);

  const Model& model() const { return *model_; }
  Instance& instance() { return instance_; }
  const pipit_memory& memory() const { return memory_; }
  const Backend& backend() const { return *backend_; }

  /// The programs for this session's device, and the one that is selected.
  std::vector<const fb::Program*> programs() const;
  const fb::Program& program() const { return *program_; }
  void select(const fb::Program& program);

  std::vector<pipit_tensor> inputs() const;
  std::vector<pipit_tensor> outputs() const;

  /// Selects the program with exactly these shapes, and copies the arrays in. `origins` names them.
  void set_inputs(const std::vector<io::Array>& arrays, const Strings& origins = {});
  /// Seeded, and not zero: reals in [-1, 1), and 1 for the other types.
  void set_random_inputs();
  std::vector<io::Array> read_outputs() const;

  /// `flags` are those of pipit_start.
  void run(unsigned flags = 0);
  void run_observed(const std::function<void(size_t step)>& observer);
  /// For an observer: what a tensor of the selected program holds now.
  compiler::Constant read(int tensor) const;

  /// "library:kernel" for a step of the selected program.
  std::string kernel_of(size_t step) const;
  /// Whether the step runs by bands with the next one, and so stores no result.
  bool joins_next(size_t step) const { return describe_step(step).joins_next != 0; }

 private:
  void create(const RunSettings& settings, const pipit_instance* weights_of);
  pipit_step describe_step(size_t step) const;

  std::shared_ptr<const Model> model_;
  std::shared_ptr<const Backend> backend_;
  pipit_memory memory_{};
  Instance instance_;
  const fb::Program* program_ = nullptr;
};

std::vector<int64_t> shape_of(const Tensor& tensor);
io::Array array_of(const pipit_tensor& tensor);

}  // namespace pipit::cli
