#include "apps/compiler/quantize/calibrate.h"

#include <cmath>

#include "apps/compiler/graph/copy.h"
#include "apps/compiler/graph/refusal.h"
#include "apps/compiler/quantize/statistics.h"
#include "apps/compiler/results.h"
#include "apps/compiler/trial.h"

namespace pipit::compiler {
namespace {

/// Samples with the float model's answers.
struct Exam {
  const Comparison& comparison;
  std::vector<const Sample*> samples;
  std::vector<Results> answers;

  /// Over all samples.
  Errors errors_of(Trial trial) const {
    Errors errors;
    for (size_t index = 0; index < samples.size(); ++index)
      comparison.add(trial.run(*samples[index]), answers[index].tensors(), errors);
    return errors;
  }
};

/// Roughly the time that layers take in float, in multiply-adds.
double work_of(std::span<const Layer> layers) {
  double work = 0;
  for (const Layer& layer : layers) {
    const Node& node = *layer.node;
    const Value& weights = node.inputs[1];
    const int64_t depth =
        node.is(Op::matmul) ? weights.extent(-2) : weights.elements() / weights.extent(0);
    work += static_cast<double>(node.output().elements()) * static_cast<double>(depth);
  }
  return work;
}

class Calibrator {
 public:
  Calibrator(const Graph& graph, const Comparison& comparison, const CalibrationOptions& options)
      : graph_(graph), comparison_(comparison), options_(options), layers_(layers_of(graph)) {
    require(options.samples.size() >= 4, "calibration needs at least 4 frames, and was given {}",
            options.samples.size());
    const Status status = context_.create_cpu();
    require(status.ok(), "{}", status.message());
    for (size_t index = 0; index < options.samples.size(); ++index)
      (index % 4 == 3 ? held_back_ : seen_).push_back(&options.samples[index]);
  }

  Recipe run(std::vector<std::string>& notes) {
    observe();
    rank_by_harm();
    const size_t count = most_layers_within(options_.max_error);
    const Errors errors =
        exam_on(held_back_, held_back_.size()).errors_of(trial_of(first_layers(count)));
    const double work = work_of(std::span(ranked_).first(count)), all_work = work_of(layers_);
    notes.push_back(
        fmt::format("int8 for {} of {} layers, with {:.0f}% of their work; the error is {:.4f} on "
                    "{} frames that were kept back, and --max-error is {}",
                    count, layers_.size(), 100 * work / std::max(all_work, 1.0), errors.worst(),
                    held_back_.size(), options_.max_error));
    if (errors.boxes) notes.push_back("on those frames, int8 " + errors.boxes->describe());
    return first_layers(count);
  }

 private:
  Trial trial_of(const Recipe& recipe) const { return {quantized_by(recipe, graph_), context_}; }

  /// On up to `most` of `samples`, evenly spaced.
  Exam exam_on(const std::vector<const Sample*>& samples, size_t most) const {
    Exam exam{comparison_};
    Trial plain = trial_of({});
    const size_t count = std::min(most, samples.size());
    for (size_t index = 0; index < count; ++index) {
      exam.samples.push_back(samples[index * samples.size() / count]);
      exam.answers.emplace_back(plain.run(*exam.samples.back()));
    }
    return exam;
  }

  void observe() {
    Values inputs;
    std::vector<Statistics> statistics;
    for (const Layer& layer : layers_) {
      inputs.push_back(layer.input());
      statistics.emplace_back(layer.input().shape(), layer.channel_axis());
    }
    Graph opened;
    copy_graph(graph_, opened, {}, inputs);
    Trial trial(quantized_by({}, opened), context_);
    int done = 0;
    for (const auto pass : {&Statistics::span, &Statistics::count}) {
      for (const Sample* sample : seen_) {
        const std::vector<pipit_tensor> outputs = trial.run(*sample);
        for (size_t index = 0; index < layers_.size(); ++index) {
          const pipit_tensor& input = outputs[graph_.outputs.size() + index];
          const std::span values(static_cast<const float*>(input.data),
                                 input.bytes / sizeof(float));
          (statistics[index].*pass)(values);
        }
        options_.progress("measuring ranges", ++done, static_cast<int>(2 * seen_.size()));
      }
    }
    for (size_t index = 0; index < layers_.size(); ++index) {
      if (const auto facts = statistics[index].facts()) known_[layers_[index].name] = *facts;
    }
  }

  /// Each trial runs the whole model, so trying every layer alone takes the square of its depth.
  size_t layers_per_trial() const {
    constexpr double affordable_work = 0x1p38, fewest_trials = 24;
    const double trials =
        std::max(affordable_work / std::max(work_of(layers_), 1.0), fewest_trials);
    return static_cast<size_t>(std::ceil(static_cast<double>(ranked_.size()) / trials));
  }

  /// Errors add as squares, so the best layers have the least squared error for their work.
  void rank_by_harm() {
    const Exam exam = exam_on(seen_, 8);
    std::ranges::copy_if(layers_, std::back_inserter(ranked_),
                         [&](const Layer& layer) { return known_.contains(layer.name); });
    std::map<std::string, double> costs;
    for (std::span<const Layer> left = ranked_; !left.empty();) {
      const std::span tried = left.first(std::min(layers_per_trial(), left.size()));
      left = left.subspan(tried.size());
      // A count of boxes moves in steps that are too coarse to rank single layers by.
      const double harm = exam.errors_of(trial_of(recipe_for(tried))).worst_part();
      // A small layer's weights take longer to fetch than to multiply.
      double time = work_of(tried);
      for (const Layer& layer : tried)
        time += 8.0 * static_cast<double>(layer.node->inputs[1].elements());
      for (const Layer& layer : tried) costs[layer.name] = harm * harm / time;
      options_.progress("measuring each layer's harm",
                        static_cast<int>(ranked_.size() - left.size()),
                        static_cast<int>(ranked_.size()));
    }
    std::ranges::stable_sort(ranked_, {}, [&](const Layer& layer) { return costs[layer.name]; });
  }

  Recipe recipe_for(std::span<const Layer> layers) const {
    Recipe recipe;
    for (const Layer& layer : layers) recipe.insert(*known_.find(layer.name));
    return recipe;
  }

  Recipe first_layers(size_t count) const { return recipe_for(std::span(ranked_).first(count)); }

  size_t most_layers_within(double max_error) const {
    const Exam exam = exam_on(seen_, 48);
    size_t good = 0, bad = ranked_.size() + 1;
    const auto rounds = static_cast<int>(std::bit_width(ranked_.size())) + 1;
    int round = 0;
    for (size_t count = ranked_.size(); bad - good > 1; count = (good + bad) / 2) {
      (exam.errors_of(trial_of(first_layers(count))).worst() <= max_error ? good : bad) = count;
      options_.progress("choosing layers", bad - good > 1 ? ++round : rounds, rounds);
    }
    return good;
  }

  const Graph& graph_;
  const Comparison& comparison_;
  const CalibrationOptions& options_;
  const std::vector<Layer> layers_;
  Context context_;
  std::vector<const Sample*> seen_, held_back_;
  Recipe known_;
  std::vector<Layer> ranked_;
};

}  // namespace

Recipe calibrate(const Graph& graph, const Comparison& comparison,
                 const CalibrationOptions& options, std::vector<std::string>& notes) {
  return Calibrator(graph, comparison, options).run(notes);
}

}  // namespace pipit::compiler
