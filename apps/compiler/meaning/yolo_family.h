#pragma once

#include "apps/compiler/meaning/evidence.h"

namespace pipit::compiler {

/// Fills in what `--preset yolo` leaves to the model: the decoder, and the fit and filter with
/// which Ultralytics runs that family.
void settle_yolo_preset(Evidence& evidence, VisionOptions& vision);

}  // namespace pipit::compiler
