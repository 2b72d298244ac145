#include "apps/train/trainer.h"

#include <cmath>

#include "apps/cli/failure.h"
#include "pipit/training.h"

namespace pipit::train {

using cli::check;

Trainer::Trainer(const Model& model, const cli::Backend& backend, const cli::Strings& kernels)
    : model_(model) {
  const cli::Libraries libraries = cli::training_libraries(kernels);
  const pipit_instance_options options = InstanceOptions{backend.context(), libraries}.get();
  pipit_memory memory{};
  check(Status::of(pipit_training_measure, model.get(), &options, &memory));
  block_.reset(pipit_allocate_block(memory.block_bytes));
  if (!block_) throw std::bad_alloc();
  pipit_instance* created = nullptr;
  check(Status::of(pipit_training_create, model.get(), &options, block_.get(), memory.block_bytes,
                   &created));
  instance_.reset(created);
}

pipit_tensor Trainer::input() const {
  pipit_tensor tensor{};
  check(Status::of(pipit_input, instance(), 0, &tensor));
  return tensor;
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the instance's weights
float Trainer::step(std::span<const int32_t> classes, float learning_rate) {
  float loss = 0;
  const Status status = Status::of(pipit_training_step, instance(), classes.data(), classes.size(),
                                   learning_rate, &loss);
  if (!std::isfinite(loss)) throw Diverged(status.message());
  check(status);
  return loss;
}

std::vector<std::byte> Trainer::saved() const {
  std::vector<std::byte> file(model_.get()->size);
  size_t size = 0;
  const Status status =
      Status::of(pipit_training_save, instance(), model_.get(), file.data(), file.size(), &size);
  if (status.code() == PIPIT_INVALID_INPUT) throw Diverged(status.message());
  check(status);
  file.resize(size);
  return file;
}

}  // namespace pipit::train
