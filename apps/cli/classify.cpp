#include "apps/cli/classify.h"

#include <chrono>
#include <cmath>
#include <numeric>

#include "apps/cli/describe.h"
#include "apps/compiler/graph/constant.h"
#include "apps/io/photo.h"

namespace pipit::cli {
namespace {

using compiler::Constant;

bool is_channel_count(int32_t extent) { return extent == 1 || extent == 3; }

void set_photo(Session& session, const std::string& photo) {
  const fb::ImageRecipe* recipe = description_of(*session.model().get()).image_recipe();
  if (recipe == nullptr) {
    fail(
        "{} is no .npy file, and the model has no image recipe for photos; compile it with "
        "--preset imagenet, or --mean and --std",
        photo);
  }
  const std::vector<pipit_tensor> inputs = session.inputs();
  const pipit_shape shape = inputs.size() == 1 ? inputs[0].shape : pipit_shape{};
  const bool is_planar = is_channel_count(shape.dims[1]);
  if (shape.rank != 4 || shape.dims[0] != 1 || !(is_planar || is_channel_count(shape.dims[3])) ||
      inputs[0].bytes == 0) {
    fail(
        "a photo needs a model with one input of [1, channels, height, width] or [1, height, "
        "width, channels]");
  }
  const size_t height = shape.dims[is_planar ? 2 : 1], width = shape.dims[is_planar ? 3 : 2],
               channels = shape.dims[is_planar ? 1 : 3];
  for (const auto* numbers : {recipe->mean(), recipe->std()}) {
    if (numbers->size() != 1 && numbers->size() != channels)
      fail("the image recipe has {} channels, and the input {}", numbers->size(), channels);
  }

  std::vector<float> pixels =
      io::read_photo(photo, {width, height, channels, std::min(recipe->crop_fraction(), 1.0F)});
  for (uint32_t at = 0; at < pixels.size(); ++at) {
    pixels[at] = (pixels[at] - recipe->mean()->Get(at % recipe->mean()->size())) /
                 recipe->std()->Get(at % recipe->std()->size());
  }
  const Constant image = Constant::of(pixels, {std::ssize(pixels) / static_cast<int64_t>(channels),
                                               static_cast<int64_t>(channels)});
  const Constant input = image.converted(static_cast<DataType>(inputs[0].type))
                             .in_order(is_planar ? compiler::Axes{1, 0} : compiler::Axes{0, 1});
  std::ranges::copy(input.bytes(), static_cast<std::byte*>(inputs[0].data));
}

/// The scores as they are if they already are probabilities, or else their softmax.
std::vector<double> probabilities(std::vector<double> scores) {
  if (std::ranges::min(scores) >= 0 &&
      std::abs(std::reduce(scores.begin(), scores.end()) - 1) < 0.01)
    return scores;
  const double peak = std::ranges::max(scores);
  for (double& score : scores) score = std::exp(score - peak);
  const double total = std::reduce(scores.begin(), scores.end());
  for (double& score : scores) score /= total;
  return scores;
}

std::vector<double> read_scores(const Session& session) {
  const io::Array output = session.read_outputs().at(0);
  const std::vector<double> scores =
      Constant::from_bytes(output.type, output.shape, output.bytes).values<double>();
  if (scores.empty() || std::ranges::count(output.shape, std::ssize(scores)) == 0) {
    fail("the model's first output is {}, not one score for each class", output.shape);
  }
  const size_t labels = session.model().label_count();
  if (labels != 0 && labels != scores.size())
    fail("the model has {} classes but {} labels; compile it with the right --labels",
         scores.size(), labels);
  if (!std::ranges::all_of(scores, [](double score) { return std::isfinite(score); }))
    fail("the model's scores are not finite");
  return scores;
}

}  // namespace

void classify(Session& session, const std::string& photo) {
  set_photo(session, photo);
  const auto start = std::chrono::steady_clock::now();
  session.run();
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;

  const std::vector<double> chances = probabilities(read_scores(session));
  std::vector<size_t> classes(chances.size());
  std::iota(classes.begin(), classes.end(), 0);
  std::ranges::stable_sort(classes, std::greater{}, [&](size_t index) { return chances[index]; });
  classes.resize(std::min<size_t>(classes.size(), 5));
  for (const size_t index : classes) {
    const char* label = session.model().label(index);
    fmt::println("{:5.1f}%  {}", 100 * chances[index],
                 label != nullptr ? label : fmt::format("class {}", index));
  }
  fmt::println("{:.1f} ms on {}, in {} of memory ({} of activations)", time.count(),
               session.backend().describe(),
               describe_bytes(session.memory().block_bytes + session.memory().device_bytes),
               describe_bytes(session.program().arena_bytes()));
}

}  // namespace pipit::cli
