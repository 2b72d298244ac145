
#include <numbers>
#include <numeric>
#include <random>

#include "apps/cli/describe.h"
#include "apps/cli/progress.h"
#include "apps/io/files.h"
#include "apps/train/last_layer.h"
#include "apps/train/photo_set.h"
#include "apps/train/trainer.h"
#include "pipit/training.h"

namespace pipit::cli {
namespace {

using train::PhotoSet;

Model loaded(std::span<const std::byte> file) {
  Model model;
  check(model.load(file));
  return model;
}

/// The model's own class for each name, by its labels or else by number; or nothing, if one is new.
std::vector<int32_t> known_classes(const Strings& names, const Session& session) {
  const Model& model = session.model();
  const size_t count = session.outputs()[0].bytes / sizeof(float);
  std::vector<int32_t> classes;
  for (const std::string& name : names) {
    size_t index = 0;
    while (index < count &&
           name != (model.label(index) != nullptr ? model.label(index) : std::to_string(index)))
      ++index;
    if (index == count) return {};
    classes.push_back(static_cast<int32_t>(index));
  }
  return classes;
}

/// A short rise, since momentum starts from nothing, and then half a cosine.
float share_of_rate(int64_t step, int64_t steps) {
  const double done = (static_cast<double>(step) + 0.5) / static_cast<double>(steps);
  return static_cast<float>(std::min(done / 0.1, 1.0) * (1 + std::cos(std::numbers::pi * done)) /
                            2);
}

class Lesson {
 public:
  Lesson(const TrainArguments& arguments, const Model& model, const PhotoSet& photos,
         std::vector<int32_t> classes, Session& reader, std::shared_ptr<const Backend> backend)
      : arguments_(arguments),
        photos_(photos),
        classes_(std::move(classes)),
        reader_(reader),
        backend_(std::move(backend)),
        trainer_(model, *backend_) {}

  std::vector<std::byte> run() {
    const int64_t steps = (std::ssize(photos_.taught) - 1) / trainer_.input().shape.dims[0] + 1,
                  epochs = arguments_.epochs > 0 ? arguments_.epochs
                                                 : std::max<int64_t>(5, 59 / steps + 1);
    for (int64_t epoch = 1;; ++epoch) {
      double loss = 0;
      for (int64_t step = 0; step < steps; ++step) {
        loss += take_step(arguments_.learning_rate *
                          share_of_rate((epoch - 1) * steps + step, epochs * steps));
        show_progress(fmt::format("loss {:.4f}", loss / static_cast<double>(step + 1)),
                      static_cast<int>(step + 1), static_cast<int>(steps));
      }
      // A look at the accuracy makes an instance, which can take longer than a short epoch.
      if (epoch < epochs && epoch % std::max<int64_t>(epochs / 5, 1) != 0 && steps < 20) continue;
      std::vector<std::byte> file = trainer_.saved();
      fmt::println("epoch {} of {}: loss {:.4f}, {}", epoch, epochs,
                   loss / static_cast<double>(steps), accuracy_of(file));
      std::fflush(stdout);
      if (epoch == epochs) return file;
    }
  }

 private:
  const PhotoSet::Example& next_example() {
    if (order_.empty()) {
      order_.resize(photos_.taught.size());
      std::iota(order_.begin(), order_.end(), 0);
      std::ranges::shuffle(order_, random_);
    }
    const size_t index = order_.back();
    order_.pop_back();
    return photos_.taught[index];
  }

  float take_step(float rate) {
    const pipit_tensor batch = trainer_.input();
    std::vector<int32_t> right(batch.shape.dims[0]);
    auto* slot = static_cast<std::byte*>(batch.data);
    for (int32_t& own : right) {
      const PhotoSet::Example& example = next_example();
      const std::span input = PhotoSet::input_of(example, reader_);
      if (input.size() * right.size() != batch.bytes)
        fail("the training program's input is no batch of the model's");
      slot = std::ranges::copy(input, slot).out;
      own = classes_[example.name];
    }
    return trainer_.step(right, rate);
  }

  std::string accuracy_of(std::span<const std::byte> file) {
    if (photos_.kept_back.empty()) return "with no class large enough to keep a photo back";
    Session session(loaded(file), arguments_.settings, backend_);
    const pipit_tensor input = session.inputs()[0], output = session.outputs()[0];
    const std::span scores(static_cast<const float*>(output.data), output.bytes / sizeof(float));
    int right = 0;
    for (const PhotoSet::Example& example : photos_.kept_back) {
      std::ranges::copy(PhotoSet::input_of(example, reader_), static_cast<std::byte*>(input.data));
      session.run();
      right += std::ranges::max_element(scores) - scores.begin() == classes_[example.name] ? 1 : 0;
    }
    return fmt::format("{:.1f}% right of {} photos that were kept back",
                       100.0 * right / static_cast<double>(photos_.kept_back.size()),
                       photos_.kept_back.size());
  }

  const TrainArguments& arguments_;
  const PhotoSet& photos_;
  std::vector<int32_t> classes_;
  Session& reader_;
  std::shared_ptr<const Backend> backend_;
  train::Trainer trainer_;
  std::vector<size_t> order_;
  std::mt19937 random_{1};
};

}  // namespace

void train_model(const TrainArguments& arguments) {
  std::error_code unrelated;
  if (std::filesystem::equivalent(arguments.model, arguments.output, unrelated))
    fail("-o would overwrite the model, and the result has no training program");
  // A folder that cannot be written is found now, not after the work.
  io::PendingFiles().add(arguments.output, {});
  const auto backend = std::make_shared<const Backend>(arguments.settings);
  Session reader(open_model(arguments.model), {.kernels = {"reference"}}, backend);
  const Libraries libraries = training_libraries({});
  const pipit_instance_options options = InstanceOptions{backend->context(), libraries}.get();
  pipit_memory memory{};
  check(Status::of(pipit_training_measure, reader.model().get(), &options, &memory));

  PhotoSet photos(arguments.data);
  const auto* const bytes = static_cast<const std::byte*>(reader.model().get()->bytes);
  std::vector<std::byte> file(bytes, bytes + reader.model().get()->size);
  std::vector<int32_t> classes =
      arguments.has_new_classes ? std::vector<int32_t>() : known_classes(photos.names, reader);
  if (classes.empty()) {
    file = train::with_new_classes(std::move(file), photos.names);
    classes.resize(photos.names.size());
    std::iota(classes.begin(), classes.end(), 0);
    fmt::println("the last layer starts again, for {}", fmt::join(photos.names, ", "));
  }
  photos.prepare(reader);
  fmt::println("training on {} photos, in {} of memory", photos.taught.size(),
               describe_bytes(memory.block_bytes));

  const Model model = loaded(file);
  const std::vector<std::byte> tuned =
      Lesson(arguments, model, photos, classes, reader, backend).run();
  io::PendingFiles files;
  files.add(arguments.output, tuned);
  files.commit();
  fmt::println("wrote {} ({})", arguments.output, describe_bytes(tuned.size()));
}

}  // namespace pipit::cli
