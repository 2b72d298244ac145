#pragma once

#include "pipit/pipit.h"
#include "schema/tensor.h"

namespace pipit {

/// Far above any real model, and low enough that sums of regions cannot overflow.
inline constexpr uint64_t max_region_bytes = std::min<uint64_t>(SIZE_MAX / 8, uint64_t{1} << 40);

/// Checks the meaning of a well-formed description, so that nothing after loading has to.
pipit_status verify_description(const fb::Model& model, uint64_t constant_bytes,
                                pipit_error* error);

}  // namespace pipit
