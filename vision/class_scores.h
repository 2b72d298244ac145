// The scores of the decoders that pick a class: once for a picture, or for each pixel or step.
#pragma once

#include "vision/meaning.h"

namespace pipit::vision {

/// Output 0, with a column for each class.
struct ClassScores {
  /// A classifier has one row, a mask one for each pixel, and text one for each step.
  Table table;
  /// The size of a mask.
  int32_t width = 0, height = 0;

  /// A mask of one integer channel has the classes themselves.
  bool has_class_numbers() const {
    return width > 0 && table.columns == 1 && !is_floating(table.type) && table.scale == 1;
  }
};

/// Each fails unless the outputs and the labels suit its decoder.
pipit_status find_classes(const Outputs& outputs, const Meaning& meaning, ClassScores& scores,
                          pipit_error* error);
pipit_status find_mask(const Outputs& outputs, const Meaning& meaning, ClassScores& scores,
                       pipit_error* error);
pipit_status find_text(const Outputs& outputs, const Meaning& meaning, ClassScores& scores,
                       pipit_error* error);

/// Calls the one of those three that suits a model which is no detector.
inline pipit_status find_class_scores(const Outputs& outputs, const Meaning& meaning,
                                      ClassScores& scores, pipit_error* error) {
  if (meaning.decoder == Decoder::mask) return find_mask(outputs, meaning, scores, error);
  if (meaning.decoder == Decoder::text) return find_text(outputs, meaning, scores, error);
  return find_classes(outputs, meaning, scores, error);
}

}  // namespace pipit::vision
