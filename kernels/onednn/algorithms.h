#pragma once

#include <oneapi/dnnl/dnnl.h>

#include "schema/step.h"

namespace pipit::onednn {

struct Algorithm {
  dnnl_alg_kind_t kind = dnnl_alg_kind_undef;
  float alpha = 0;
  float beta = 0;

  explicit operator bool() const { return kind != dnnl_alg_kind_undef; }
};

/// oneDNN's eltwise or binary algorithm for `stage`, if it has one with the same meaning.
Algorithm algorithm_of(const Stage& stage);

}  // namespace pipit::onednn
