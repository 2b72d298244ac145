#pragma once

#include "apps/train/photo_set.h"
#include "apps/train/trainer.h"

namespace pipit::train {

/// What all runs of one training have in common.
struct TrainingSetup {
  /// It has the training program, and the weights that each run starts from.
  const Model& model;
  const PhotoSet& photos;
  /// The model's class for each of `photos.names`.
  std::vector<int32_t> classes;
  /// It fits the photos to the model's input.
  cli::Session& reader;
  std::shared_ptr<const cli::Backend> backend;
  /// Whether each photo is moved by a few pixels each time that it is taught.
  bool shifts_photos = false;

  int64_t steps_per_epoch() const;
};

struct TrainedModel {
  /// An inference model.
  std::vector<std::byte> file;
  /// The mean over the last epoch.
  double loss = 0;
  /// How many of the photos that were kept back it gets right.
  size_t right = 0;
};

/// Such as "loss 0.0123, 98.0% right of 50 photos that were kept back".
std::string describe(const TrainedModel& trained, const PhotoSet& photos);

/// Trains from the model's own weights, and prints how the epochs went. The rate rises to
/// `peak_rate` and falls as a cosine. Throws Diverged.
TrainedModel run_epochs(const TrainingSetup& setup, float peak_rate, int64_t epochs);

/// Trains briefly and quietly from the model's own weights. Gives the mean loss over the last third
/// of the steps, which is infinite if it diverged. Every trial sees the same photos.
double run_trial(const TrainingSetup& setup, float rate, int64_t steps);

}  // namespace pipit::train
