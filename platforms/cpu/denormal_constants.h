#pragma once

#include "runtime/model.h"

namespace pipit {

/// Whether flushing denormal numbers to zero could change what the constants mean in the model's
/// programs for `device`. The answer is for the whole run, since a denormal that one step passes on
/// (as in max(norm, 1e-38)) is read by others.
///
/// Every denormal attribute or constant counts, with one exception. Training leaves denormals in
/// dead channels, and some CPUs take a hundred times as long on them. So those in the weights of a
/// convolution or a matrix product are passed over if their tensor also holds a dominant value, one
/// 2^24 times as large as any denormal: flushing them then changes the tensor less than the
/// rounding of that one value did. The same goes for a convolution's bias, but only in channels
/// whose filters hold no dominant value. The exception starts after a program's first 2^16
/// operations, since a tiny model has no speed to lose.
bool needs_denormals(const pipit_model& model, Device device);

}  // namespace pipit
