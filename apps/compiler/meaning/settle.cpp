#include "apps/compiler/meaning/settle.h"

#include "apps/compiler/meaning/detector.h"
#include "apps/compiler/meaning/image_recipe.h"
#include "apps/compiler/meaning/yolo_family.h"
#include "apps/compiler/onnx/metadata.h"
#include "vision/candidates.h"
#include "vision/class_scores.h"

namespace pipit::compiler {
namespace {

using vision::Head;
using vision::Meaning;
using vision::ScoreFunction;

/// The nearest node before `value` for which `is_wanted` holds, if only views, casts and arithmetic
/// with constants lie between.
const Node* source_of(const Value& value, bool (*is_wanted)(const Node&)) {
  const auto is_constant = [](const Value& operand) { return operand.constant() != nullptr; };
  for (const Node* node = value->producer; node != nullptr; node = node->inputs[0]->producer) {
    if (is_wanted(*node)) return node;
    if (!node->is_view() && !node->is(Op::cast) && !node->is(Op::elementwise)) break;
    const Values operands = node->operands();
    if (!std::all_of(operands.begin() + 1, operands.end(), is_constant)) break;
  }
  return nullptr;
}

/// A softmax, a sigmoid, or the division that ends a softmax which is spelt out.
bool gives_probabilities(const Node& node) {
  return node.is(Op::softmax) ||
         std::ranges::any_of(node.epilogue, [](const StageOf<Value>& stage) {
           return stage.function == Function::sigmoid ||
                  (stage.function == Function::divide && stage.operand.constant() == nullptr);
         });
}

/// A percentage, for one, is no probability and no logit either.
bool are_scaled_probabilities(const Evidence& evidence, const Range& possible) {
  return possible.low >= 0 && source_of(evidence.output(0), gives_probabilities) != nullptr;
}

void refuse_scaled_probabilities(const Evidence& evidence, const Range& possible) {
  require(!are_scaled_probabilities(evidence, possible),
          "its scores are probabilities that have been scaled up to as much as {:.3g}; cut the "
          "graph before that with --output",
          possible.high);
}

Head classifier_head(Evidence& evidence, int32_t classes) {
  require(
      source_of(evidence.output(0), [](const Node& node) { return node.is(Op::top_k); }) == nullptr,
      "its first output has only the best classes, and no score for each; cut the graph before its "
      "TopK or ArgMax with --output");
  const Range possible = evidence.possible(evidence.whole(0));
  if (possible.is_probability()) return {};
  refuse_scaled_probabilities(evidence, possible);
  return {.score_function = classes == 1 ? ScoreFunction::sigmoid : ScoreFunction::softmax};
}

/// A last layer may also have been trained to give probabilities by itself, which it overshoots a
/// little. Such a mask gets no head, so its values are compared with the threshold as they are.
std::optional<Head> one_channel_mask_head(Evidence& evidence) {
  const Columns all = evidence.whole(0);
  const Range possible = evidence.possible(all);
  if (possible.is_probability()) return Head{};
  refuse_scaled_probabilities(evidence, possible);
  const Range seen = evidence.seen(all);
  if (seen.low > -1 && seen.high < 2) return std::nullopt;
  require(possible.low < 0,
          "its mask has one channel, which is neither a probability nor a logit: it is never "
          "negative, and reaches {:.3g}; a mask of class numbers must be of an integer type",
          seen.high);
  return Head{.score_function = ScoreFunction::sigmoid};
}

/// Nothing if there is no more to record than the decoder.
std::optional<Head> head_of(fb::Decoder decoder, Evidence& evidence,
                            std::vector<std::string>& notes) {
  const Meaning meaning{.decoder = decoder, .label_count = evidence.label_count()};
  if (meaning.task() == PIPIT_TASK_BOXES) return detector_head(decoder, evidence, notes);
  vision::ClassScores scores;
  if (decoder == fb::Decoder::none) {
    // pipit_decode_classes takes such a model too, if its output has a classifier's shape.
    if (vision::find_classes(evidence.shapes(), {}, scores, nullptr) != PIPIT_OK)
      return std::nullopt;
    const Range possible = evidence.possible(evidence.whole(0));
    const bool has_logits =
        !possible.is_probability() && !are_scaled_probabilities(evidence, possible);
    return Head{.score_function = has_logits ? ScoreFunction::softmax : ScoreFunction::none};
  }
  require_ok(vision::find_class_scores, evidence.shapes(), meaning, scores);
  if (decoder == fb::Decoder::classes) return classifier_head(evidence, scores.table.columns);
  if (decoder == fb::Decoder::mask && scores.table.columns == 1 && !scores.has_class_numbers())
    return one_channel_mask_head(evidence);
  return Head{};
}

}  // namespace

void settle_vision(const Graph& graph, const OnnxModel& model, Options& options,
                   std::vector<std::string>& notes) {
  if (!options.vision) return;
  VisionOptions& vision = *options.vision;
  if (options.labels.empty()) options.labels = class_names_of(model);
  if (options.labels.empty() && !vision.lone_label.empty()) options.labels = {vision.lone_label};

  // The probe and the trial run cost about as much as running the model, which has no limit.
  const FoldingBudget budget(unlimited_folding);
  Evidence evidence(graph, model, options);
  settle_yolo_preset(evidence, vision);
  settle_normalization(graph, vision);
  vision.head = head_of(vision.decoder, evidence, notes);
  vision.has_usual_head =
      !vision.head || vision.head == vision::usual_head(vision.decoder, evidence.shapes());
}

std::optional<Decoding> decoding_of(const Graph& graph, const Options& options) {
  if (!options.vision || options.vision->decoder == fb::Decoder::none) return std::nullopt;
  const VisionOptions& vision = *options.vision;
  return Decoding{.input = image_input_of(graph),
                  .meaning = {.decoder = vision.decoder,
                              .head = vision.head.value_or(Head{}),
                              .thresholds = {vision.score_threshold, vision.overlap_threshold},
                              .label_count = static_cast<int32_t>(options.labels.size())}};
}

void require_vision_fits(const Graph& graph, const Options& options) {
  if (!options.vision) return;
  const Results results(graph.outputs, {});
  const vision::Outputs shapes = results.for_image(image_input_of(graph));
  const std::optional<Decoding> decoding = decoding_of(graph, options);
  if (!decoding) return;
  if (decoding->meaning.task() == PIPIT_TASK_BOXES) {
    require_ok(&vision::Candidates::open, vision::Candidates(), shapes, decoding->meaning);
  } else {
    vision::ClassScores scores;
    require_ok(vision::find_class_scores, shapes, decoding->meaning, std::ref(scores));
  }
}

}  // namespace pipit::compiler
