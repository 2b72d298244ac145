#include "kernels/onednn/handles.h"

#include <algorithm>

namespace pipit::onednn {
namespace {

dnnl_data_type_t type_of(const Tensor& tensor) {
  switch (tensor.type) {
    case DataType::f32: return dnnl_f32;
    case DataType::f16: return dnnl_f16;
    case DataType::i32: return dnnl_s32;
    case DataType::i8: return dnnl_s8;
    case DataType::u8: return dnnl_u8;
    default: return dnnl_data_type_undef;
  }
}

WideDims widened(const Dims& dims) {
  WideDims result{};
  std::copy(dims.begin(), dims.end(), result.begin());
  return result;
}

uint64_t mix(uint64_t key, uint64_t value) {
  key = (key ^ value) * 0x9e3779b97f4a7c15U;
  return key ^ (key >> 32);
}

uint64_t mix(uint64_t key, const_dnnl_memory_desc_t layout) {
  int rank = 0, blocks = 0;
  dnnl_memory_desc_query(layout, dnnl_query_ndims_s32, &rank);
  dnnl_memory_desc_query(layout, dnnl_query_inner_nblks_s32, &blocks);
  const std::array<std::pair<dnnl_query_t, int>, 5> lists{{{dnnl_query_dims, rank},
                                                           {dnnl_query_padded_dims, rank},
                                                           {dnnl_query_strides, rank},
                                                           {dnnl_query_inner_blks, blocks},
                                                           {dnnl_query_inner_idxs, blocks}}};
  for (const auto& [query, count] : lists) {
    const dnnl_dims_t* values = nullptr;
    if (dnnl_memory_desc_query(layout, query, static_cast<void*>(&values)) != dnnl_success)
      continue;
    key = mix(key, count);
    for (int i = 0; i < count; ++i) key = mix(key, (*values)[i]);
  }
  return key;
}

}  // namespace

Layout layout_of(const Tensor& tensor) {
  WideDims strides = widened(tensor.strides);
  for (int axis = tensor.rank - 1; axis >= 0; --axis) {
    if (strides[axis] > 0) continue;
    if (tensor.shape[axis] > 1) return nullptr;
    // The stride of an axis of 1 means nothing to us, but oneDNN recognises formats by it.
    strides[axis] = axis == tensor.rank - 1 ? 1 : strides[axis + 1] * tensor.shape[axis + 1];
  }
  Layout layout;
  dnnl_memory_desc_create_with_strides(Out(layout), tensor.rank, widened(tensor.shape).data(),
                                       type_of(tensor), strides.data());
  return layout;
}

Layout any_layout_of(const Tensor& tensor) {
  Layout layout;
  dnnl_memory_desc_create_with_tag(Out(layout), tensor.rank, widened(tensor.shape).data(),
                                   type_of(tensor), dnnl_format_tag_any);
  return layout;
}

Attribute asking_for_scratchpad() {
  Attribute attribute;
  dnnl_primitive_attr_create(Out(attribute));
  if (dnnl_primitive_attr_set_scratchpad_mode(attribute.get(), dnnl_scratchpad_mode_user) !=
      dnnl_success)
    return nullptr;
  return attribute;
}

const char* implementation_of(const PrimitiveDescription& description) {
  const char* name = "";
  dnnl_primitive_desc_query(description.get(), dnnl_query_impl_info_str, 0,
                            static_cast<void*>(&name));
  return name;
}

uint64_t conversion_key(const_dnnl_memory_desc_t from, const_dnnl_memory_desc_t to) {
  return mix(mix(0, from), to);
}

}  // namespace pipit::onednn
