#include "apps/train/training_run.h"

#include <numbers>
#include <numeric>
#include <random>

#include "apps/cli/progress.h"
#include "apps/train/augmentation.h"
#include "runtime/model.h"

namespace pipit::train {
namespace {

/// A trainer that is fed the photos in a seeded order, which is new for each pass over them.
class Stepper {
 public:
  explicit Stepper(const TrainingSetup& setup)
      : setup_(setup), trainer_(setup.model, *setup.backend) {}

  /// Gives the loss on the next batch, before it has learnt from that.
  float step(float rate) {
    const pipit_tensor batch = trainer_.input();
    const pipit_shape photo_shape = setup_.reader.inputs()[0].shape;
    std::vector<int32_t> right(batch.shape.dims[0]);
    auto* slot = static_cast<std::byte*>(batch.data);
    for (int32_t& own : right) {
      const PhotoSet::Example& example = next_example();
      const std::span input = PhotoSet::input_of(example, setup_.reader);
      if (input.size() * right.size() != batch.bytes)
        cli::fail("the training program's input is no batch of the model's");
      std::ranges::copy(input, slot);
      if (setup_.shifts_photos) shift_at_random({slot, input.size()}, photo_shape, random_);
      slot += input.size();
      own = setup_.classes[example.name];
    }
    return trainer_.step(right, rate);
  }

  std::vector<std::byte> saved() const { return trainer_.saved(); }

 private:
  const PhotoSet::Example& next_example() {
    if (order_.empty()) {
      order_.resize(setup_.photos.taught.size());
      std::iota(order_.begin(), order_.end(), 0);
      std::ranges::shuffle(order_, random_);
    }
    const size_t index = order_.back();
    order_.pop_back();
    return setup_.photos.taught[index];
  }

  const TrainingSetup& setup_;
  Trainer trainer_;
  std::vector<size_t> order_;
  std::mt19937 random_{1};
};

/// A short rise, since momentum starts from nothing, and then half a cosine.
float share_of_rate(int64_t step, int64_t steps) {
  const double done = (static_cast<double>(step) + 0.5) / static_cast<double>(steps);
  return static_cast<float>(std::min(done / 0.1, 1.0) * (1 + std::cos(std::numbers::pi * done)) /
                            2);
}

size_t count_right(const TrainingSetup& setup, std::span<const std::byte> file) {
  if (setup.photos.kept_back.empty()) return 0;
  Model model;
  cli::check(model.load(file));
  cli::Session session(std::move(model), {}, setup.backend);
  const pipit_tensor input = session.inputs()[0], output = session.outputs()[0];
  const std::span scores(static_cast<const float*>(output.data), output.bytes / sizeof(float));
  return std::ranges::count_if(setup.photos.kept_back, [&](const PhotoSet::Example& example) {
    std::ranges::copy(PhotoSet::input_of(example, setup.reader),
                      static_cast<std::byte*>(input.data));
    session.run();
    return std::ranges::max_element(scores) - scores.begin() == setup.classes[example.name];
  });
}

}  // namespace

int64_t TrainingSetup::steps_per_epoch() const {
  const fb::Program& program = **description_of(*model.get()).programs()->rbegin();
  const int64_t batch = decode_tensor(program, program.inputs()->Get(0)->tensor()).shape[0];
  return (std::ssize(photos.taught) - 1) / std::max<int64_t>(batch, 1) + 1;
}

std::string describe(const TrainedModel& trained, const PhotoSet& photos) {
  const size_t count = photos.kept_back.size();
  if (count == 0)
    return fmt::format("loss {:.4f}, with no class large enough to keep a photo back",
                       trained.loss);
  return fmt::format("loss {:.4f}, {:.1f}% right of {} photos that were kept back", trained.loss,
                     100 * static_cast<double>(trained.right) / static_cast<double>(count), count);
}

TrainedModel run_epochs(const TrainingSetup& setup, float peak_rate, int64_t epochs) {
  Stepper stepper(setup);
  const int64_t steps = setup.steps_per_epoch();
  for (int64_t epoch = 1;; ++epoch) {
    double loss = 0;
    for (int64_t step = 0; step < steps; ++step) {
      loss += stepper.step(peak_rate * share_of_rate((epoch - 1) * steps + step, epochs * steps));
      cli::show_progress(fmt::format("loss {:.4f}", loss / static_cast<double>(step + 1)),
                         static_cast<int>(step + 1), static_cast<int>(steps));
    }
    // A look at the accuracy makes an instance, which can take longer than a short epoch.
    if (epoch < epochs && epoch % std::max<int64_t>(epochs / 5, 1) != 0 && steps < 20) continue;
    TrainedModel trained{.file = stepper.saved(), .loss = loss / static_cast<double>(steps)};
    trained.right = count_right(setup, trained.file);
    fmt::println("epoch {} of {}: {}", epoch, epochs, describe(trained, setup.photos));
    std::fflush(stdout);
    if (epoch == epochs) return trained;
  }
}

double run_trial(const TrainingSetup& setup, float rate, int64_t steps) try {
  Stepper stepper(setup);
  // The rate rises for a third of the steps. It then stays, so that one which is too high shows it.
  const int64_t third = std::max<int64_t>(steps / 3, 1);
  const std::string task = fmt::format("trying a rate of {:.2g}", rate);
  double loss = 0;
  for (int64_t step = 1; step <= 3 * third; ++step) {
    const float share = static_cast<float>(std::min(step, third)) / static_cast<float>(third);
    const float batch_loss = stepper.step(rate * share);
    if (step > 2 * third) loss += batch_loss;
    cli::show_progress(task, static_cast<int>(step), static_cast<int>(3 * third));
  }
  return loss / static_cast<double>(third);
} catch (const Diverged&) {
  return INFINITY;
}

}  // namespace pipit::train
