#include "apps/train/learning_rate.h"

#include <cmath>

#include "apps/cli/progress.h"

namespace pipit::train {
namespace {

constexpr float fine_tuning_rate = 0.001F, min_rate = 1e-7F, max_rate = 1;
/// The ratio of neighbouring rates in the search.
constexpr float rate_ratio = 2.5F;

/// At this cross-entropy the right class gets 99% on average, so the photos have no more to teach.
constexpr double fitted_loss = 0.01;
/// What fine-tuning has not learnt is learnt from scratch, which takes this many times the epochs.
constexpr int64_t longer = 4;

struct Trial {
  float rate = 0;
  double loss = 0;
};

/// Tries rates above the one for fine-tuning and then below it, and gives the one with the lowest
/// loss. It goes on in a direction until the loss is clearly above the best, and not merely above
/// the last: a new network hardly moves at any rate that is too low.
Trial search_rate(const TrainingSetup& setup, int64_t steps) {
  constexpr double clearly = 1.1;
  const Trial start{fine_tuning_rate, run_trial(setup, fine_tuning_rate, steps)};
  Trial best = start;
  for (const float factor : {rate_ratio, 1 / rate_ratio}) {
    for (Trial trial = start; trial.loss <= clearly * best.loss;) {
      trial.rate *= factor;
      if (trial.rate < min_rate || trial.rate > max_rate) break;
      trial.loss = run_trial(setup, trial.rate, steps);
      if (trial.loss < best.loss) best = trial;
    }
  }
  cli::clear_progress();
  return best;
}

std::optional<TrainedModel> run_unless_diverged(const TrainingSetup& setup, float rate,
                                                int64_t epochs) try {
  return run_epochs(setup, rate, epochs);
} catch (const Diverged&) {
  cli::clear_progress();
  fmt::println("the loss is not finite at a learning rate of {:.2g}", rate);
  return std::nullopt;
}

std::optional<TrainedModel> run_at_searched_rate(const TrainingSetup& setup, int64_t epochs) {
  // All trials together then take about half as long as the run, or less.
  const int64_t trial_steps = std::clamp<int64_t>(epochs * setup.steps_per_epoch() / 16, 12, 400);
  const Trial best = search_rate(setup, trial_steps);
  // A short trial favours a high rate, so the run starts one below the best. If even that is too
  // high, the run ends up worse than the trial did.
  constexpr int max_runs = 3;
  float rate = best.rate / rate_ratio;
  for (int run = 1;; ++run, rate /= rate_ratio) {
    fmt::println("starting again, at a learning rate of {:.2g}", rate);
    std::optional<TrainedModel> trained = run_unless_diverged(setup, rate, epochs);
    if (run == max_runs || (trained && trained->loss <= best.loss)) return trained;
  }
}

}  // namespace

int64_t default_epochs(const TrainingSetup& setup) {
  return std::max<int64_t>(5, 59 / setup.steps_per_epoch() + 1);
}

TrainedModel train_with_automatic_rate(const TrainingSetup& setup, std::optional<int64_t> epochs) {
  std::optional<TrainedModel> first =
      run_unless_diverged(setup, fine_tuning_rate, epochs.value_or(default_epochs(setup)));
  if (first && (first->loss <= fitted_loss || first->right == setup.photos.kept_back.size()))
    return std::move(*first);

  fmt::println("trying other learning rates; --learning-rate {} would stop here", fine_tuning_rate);
  std::fflush(stdout);
  // A long run would otherwise learn the photos by heart.
  TrainingSetup augmented = setup;
  augmented.shifts_photos = true;
  std::optional<TrainedModel> second =
      run_at_searched_rate(augmented, epochs.value_or(longer * default_epochs(setup)));
  if (second && (!first || second->right > first->right)) return std::move(*second);
  if (!first) cli::fail("the loss is not finite at any learning rate; check --mean and --std");
  fmt::println("keeping the first result: {}", describe(*first, setup.photos));
  return std::move(*first);
}

}  // namespace pipit::train
