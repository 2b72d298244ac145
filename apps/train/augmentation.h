#pragma once

#include <random>
#include <span>

#include "pipit/pipit.h"

namespace pipit::train {

/// Translates a picture in place by up to a fourteenth of its height and width, which is 2 pixels
/// of 28. Its edges are repeated into the gap. The channels may come first or last in `shape`.
void shift_at_random(std::span<std::byte> picture, const pipit_shape& shape, std::mt19937& random);

}  // namespace pipit::train
