#pragma once

#include <oneapi/dnnl/dnnl.h>

#include "runtime/owner.h"
#include "schema/tensor.h"

namespace pipit::onednn {

using Attribute = Owner<dnnl_primitive_attr_t, dnnl_primitive_attr_destroy>;
using Layout = Owner<dnnl_memory_desc_t, dnnl_memory_desc_destroy>;
using Memory = Owner<dnnl_memory_t, dnnl_memory_destroy>;
using PostOps = Owner<dnnl_post_ops_t, dnnl_post_ops_destroy>;
using Primitive = Owner<dnnl_primitive_t, dnnl_primitive_destroy>;
using PrimitiveDescription = Owner<dnnl_primitive_desc_t, dnnl_primitive_desc_destroy>;

using WideDims = std::array<dnnl_dim_t, DNNL_MAX_NDIMS>;

/// Null if oneDNN cannot describe the tensor, which makes any call that takes it fail.
Layout layout_of(const Tensor& tensor);

/// The tensor's shape, in whatever format a primitive likes best.
Layout any_layout_of(const Tensor& tensor);

/// With it, a primitive allocates no scratchpad, and may run on another thread than it was made on.
/// Null on a failure.
Attribute asking_for_scratchpad();

const char* implementation_of(const PrimitiveDescription& description);

/// Equal for two conversions exactly when they turn the same bytes into the same bytes.
uint64_t conversion_key(const_dnnl_memory_desc_t from, const_dnnl_memory_desc_t to);

}  // namespace pipit::onednn
