#pragma once

#include <span>

#include "pipit/pipit.h"
#include "schema/decode.h"

namespace pipit {

/// The parts of a model that pipit_model_load accepted.
const fb::Model& description_of(const pipit_model& model);
std::span<const std::byte> constants_of(const pipit_model& model);

/// The constants' region, and no other.
Regions constant_regions(const pipit_model& model);

/// The first ONNX node that `step` works for, or its op, to name it in a message.
const char* name_of(const fb::Step& step);

}  // namespace pipit
