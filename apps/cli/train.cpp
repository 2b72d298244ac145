#include <numeric>

#include "apps/cli/describe.h"
#include "apps/io/files.h"
#include "apps/train/last_layer.h"
#include "apps/train/learning_rate.h"
#include "pipit/training.h"

namespace pipit::cli {
namespace {

using train::PhotoSet;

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

}  // namespace

void train_model(const TrainArguments& arguments) {
  const auto backend = std::make_shared<const Backend>(arguments.settings);
  Session reader(open_model(arguments.model), {.kernels = {"reference"}}, backend);
  const Libraries libraries = training_libraries({});
  const pipit_instance_options options = InstanceOptions{backend->context(), libraries}.get();
  pipit_memory memory{};
  check(Status::of(pipit_training_measure, reader.model().get(), &options, &memory));

  PhotoSet photos(arguments.data);
  io::require_writable(arguments.output);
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

  Model model;
  check(model.load(file));
  const train::TrainingSetup setup{
      .model = model, .photos = photos, .classes = classes, .reader = reader, .backend = backend};
  const std::vector<std::byte> tuned =
      arguments.learning_rate
          ? train::run_epochs(setup, *arguments.learning_rate,
                              arguments.epochs.value_or(train::default_epochs(setup)))
                .file
          : train::train_with_automatic_rate(setup, arguments.epochs).file;
  io::PendingFiles files;
  files.add(arguments.output, tuned);
  fmt::println("wrote {} ({})", arguments.output, describe_bytes(tuned.size()));
  io::flush_standard_output();
  files.commit();
}

}  // namespace pipit::cli
