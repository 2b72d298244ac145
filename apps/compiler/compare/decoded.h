// Compares what a decoder makes of two runs' outputs.
#pragma once

#include <string>

#include "vision/meaning.h"

namespace pipit::compiler {

/// What a decoder needs besides the outputs.
struct Decoding {
  vision::ImageInput input;
  vision::Meaning meaning;
};

struct BoxChanges {
  /// The boxes that each run finds.
  int64_t expected = 0, got = 0;
  /// The boxes that only the expected run finds, and that only the other one does.
  int64_t lost = 0, gained = 0;

  std::string describe() const;
};

/// A box counts as found again if the other run has a candidate of its class that overlaps it by
/// over a half, with a score that passes the threshold or is less than `slack` below its own.
/// Candidates count before suppression, which may pick either of two near twins.
void add_box_changes(const vision::Outputs& got, const vision::Outputs& expected,
                     const vision::Meaning& meaning, float slack, BoxChanges& changes);

/// What is lost by choosing the classes that `got` gives: the expected probability of the best
/// class less that of the chosen one, as a mean over the pixels of a mask or the steps of a text.
/// A near tie that tips over thus counts for little.
double regret_of(const vision::Outputs& got, const vision::Outputs& expected,
                 const vision::Meaning& meaning);

}  // namespace pipit::compiler
