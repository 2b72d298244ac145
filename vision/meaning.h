// What a model's outputs mean. The compiler settles it, and the decoders only follow it.
#pragma once

#include "vision/outputs.h"

namespace pipit::vision {

using fb::BoxFormat;
using fb::Decoder;
using fb::ScoreFunction;
using fb::Suppression;

/// pipit.fbs explains the fields.
struct Head {
  ScoreFunction score_function = ScoreFunction::none;
  BoxFormat box_format = BoxFormat::centre_and_size;
  bool has_fractions = false;
  bool is_transposed = false;
  Suppression suppression = Suppression::none;
  uint8_t boxes_output = 0, scores_output = 0;
  bool has_objectness = false;
  bool has_class_column = false;
  int32_t first_score_column = 0, score_count = 0;

  bool has_logits() const {
    return score_function == ScoreFunction::sigmoid || score_function == ScoreFunction::softmax;
  }
  bool operator==(const Head&) const = default;
};

struct Meaning {
  Decoder decoder = Decoder::none;
  Head head;
  pipit_thresholds thresholds{};
  int32_t label_count = 0;

  pipit_task task() const;
  /// Fails unless there are no labels, or one for each class.
  pipit_status check_labels(int32_t classes, pipit_error* error) const;
};

/// The head that a family has by default, going by the shapes of the outputs alone. A file that
/// records no head has this one.
Head usual_head(Decoder decoder, const Outputs& outputs);

fb::Head encode(const Head& head);
Meaning meaning_of(const fb::Model& model, const Outputs& outputs);

/// Opens the instance's outputs for the slot of `map`, if the model's task is `task`.
pipit_status open_outputs(const pipit_instance* instance, const pipit_frame_map* map,
                          pipit_task task, Outputs& outputs, Meaning& meaning, pipit_error* error);

}  // namespace pipit::vision
