#pragma once

#include "schema/step.h"

namespace pipit {

/// Of one program, as `work_of` counts: the inference of some 17,000 ResNet-50s.
inline constexpr double max_work = 0x1p46;

/// The multiply-adds, taps or elements of a step whose operands fit its op.
double work_of(const Step& step);

/// The rule that `step` breaks, or null. Kernels rely on these rules to stay inside their
/// operands; the compiler checks what it writes, and the loader what it reads.
const char* broken_rule(const Step& step);

/// The rule that `tensor` breaks as a view into a region of `region_bytes`, or null.
const char* broken_rule(const Tensor& tensor, uint64_t region_bytes);

/// Whether `function` is defined on `type`.
bool is_defined(Function function, DataType type);

}  // namespace pipit
