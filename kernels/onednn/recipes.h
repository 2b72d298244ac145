// Each recipe describes one kind of step to oneDNN, and leaves the plan's description null if it
// does not suit. Operands are added in separate statements, since their order matters.
#pragma once

#include "kernels/onednn/plan.h"

namespace pipit::onednn {

using Recipe = void (*)(Plan& plan);

void describe_convolution(Plan& plan);
void describe_pool(Plan& plan);
void describe_matmul(Plan& plan);
void describe_reorder(Plan& plan);
void describe_elementwise(Plan& plan);
void describe_reduce(Plan& plan);
void describe_softmax(Plan& plan);
void describe_normalize(Plan& plan);

}  // namespace pipit::onednn
