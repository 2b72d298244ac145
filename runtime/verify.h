#pragma once

#include "pipit/pipit.h"
#include "schema/tensor.h"

namespace pipit {

/// Checks the meaning of a well-formed description, so that nothing after loading has to.
pipit_status verify_description(const fb::Model& model, uint64_t constant_bytes,
                                pipit_error* error);

}  // namespace pipit
