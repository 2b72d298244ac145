#pragma once

#include "apps/compiler/meaning/evidence.h"

namespace pipit::compiler {

/// Sets the head's box format and units, which exporters of one family choose differently. It
/// refuses boxes that are still offsets from anchors that the model does not hold.
void settle_box_format(fb::Decoder family, Evidence& evidence, vision::Head& head);

}  // namespace pipit::compiler
