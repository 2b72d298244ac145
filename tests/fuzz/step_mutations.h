#pragma once

#include "schema/step.h"
#include "tests/fuzz/dice.h"

namespace pipit::test {

/// Gives a tensor another shape, and keeps the order of its axes in memory and its broadcasts.
void reshape(Tensor& tensor, const Dims& shape, bool even_if_same = false);

/// Makes the other operands' shapes suit input 0 and the attributes, as far as the op says how.
void conform(Step& step);

void mutate(Tensor& tensor, Dice& dice);
/// Most of these changes keep the op's rule, so that they reach the kernels.
void mutate(Step& step, Dice& dice);

}  // namespace pipit::test
