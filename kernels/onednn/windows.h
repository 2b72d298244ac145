// A step's window and weights, as oneDNN takes them.
#pragma once

#include <span>

#include "kernels/onednn/handles.h"
#include "schema/step.h"

namespace pipit::onednn {

struct WindowDims {
  WideDims size{}, stride{}, gaps{}, pad_begin{}, pad_end{};
  double taps = 1;

  explicit WindowDims(std::span<const WindowAxis> window) {
    for (size_t axis = 0; axis < window.size(); ++axis) {
      size[axis] = window[axis].size;
      taps *= window[axis].size;
      stride[axis] = window[axis].stride;
      gaps[axis] = window[axis].size > 1 ? window[axis].dilation - 1 : 0;
      pad_begin[axis] = window[axis].pad_begin;
      pad_end[axis] = window[axis].pad_end;
    }
  }
};

/// [groups, outputs of one group, ...]
inline Tensor split_into_groups(const Tensor& weights, int32_t groups) {
  if (groups == 1) return weights;
  Tensor result = weights;
  ++result.rank;
  std::copy_n(weights.shape.begin(), weights.rank, result.shape.begin() + 1);
  std::copy_n(weights.strides.begin(), weights.rank, result.strides.begin() + 1);
  result.shape[0] = groups;
  result.shape[1] /= groups;
  result.strides[0] *= result.shape[1];
  return result;
}

inline dnnl_alg_kind_t pooling_of(const Step& step) {
  if (step.reduction != Reduction::mean) return dnnl_pooling_max;
  return step.count_padding ? dnnl_pooling_avg_include_padding : dnnl_pooling_avg_exclude_padding;
}

}  // namespace pipit::onednn
