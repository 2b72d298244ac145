#pragma once

#include "tests/fuzz/dice.h"
#include "tests/fuzz/editable_model.h"

namespace pipit::test {

/// Moves the tensors that reach below their region up into it, and makes each region end where its
/// last tensor does. Constants that would take more than `most_constant_bytes` repeat their values.
void fit_regions(EditableModel& model, size_t most_constant_bytes = 48 << 10);

/// Changes a few fields. `model` has a program, and each step an output.
void mutate(EditableModel& model, Dice& dice);

}  // namespace pipit::test
