#pragma once

#include <stdexcept>

#include "apps/cli/backend.h"
#include "runtime/owner.h"

namespace pipit::train {

/// The loss or the weights are no longer finite, as happens at a learning rate that is too high.
struct Diverged : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Owns an instance that trains. The model and the backend must outlive it.
class Trainer {
 public:
  Trainer(const Model& model, const cli::Backend& backend, const cli::Strings& kernels = {});

  /// The batch of pictures.
  pipit_tensor input() const;
  /// Gives the loss. This and saved() throw Diverged.
  float step(std::span<const int32_t> classes, float learning_rate);
  /// An inference model with the present weights.
  std::vector<std::byte> saved() const;

  pipit_instance* instance() const { return instance_.get(); }

 private:
  const Model& model_;
  Owner<void*, std::free> block_;
  Owner<pipit_instance*, pipit_instance_destroy> instance_;
};

}  // namespace pipit::train
