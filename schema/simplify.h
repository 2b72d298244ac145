#pragma once

#include "schema/step.h"

namespace pipit {

/// The same work with the fewest axes: drops axes of 1, merges neighbours that every operand walks
/// as one, and puts the rest in the output's memory order. An op keeps the axes that have a meaning
/// to it, and ops with a fixed rank are returned as they are.
Step simplified(const Step& original);

}  // namespace pipit
