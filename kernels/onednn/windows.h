// A step's window and weights, as oneDNN takes them.
#pragma once

#include <span>

#include "kernels/onednn/handles.h"
#include "schema/step.h"

namespace pipit::onednn {

struct WindowDims {
  WideDims size{}, stride{}, gaps{}, pad_begin{}, pad_end{};
  /// `overhangs` counts the ways in which a window can lie over an edge.
  double taps = 1, overhangs = 1, strides = 1;

  explicit WindowDims(std::span<const WindowAxis> window) {
    for (size_t axis = 0; axis < window.size(); ++axis) {
      size[axis] = window[axis].size;
      taps *= window[axis].size;
      overhangs *= 1.0 + std::max(window[axis].pad_begin, window[axis].pad_end);
      strides *= window[axis].stride;
      stride[axis] = window[axis].stride;
      gaps[axis] = window[axis].size > 1 ? window[axis].dilation - 1 : 0;
      pad_begin[axis] = window[axis].pad_begin;
      pad_end[axis] = window[axis].pad_end;
    }
  }

  /// oneDNN makes tables and code for each tap of each overhang, and for each phase of a stride.
  /// Past these, that takes gigabytes of heap, whatever the tensors' sizes.
  bool suits_convolution() const { return taps * overhangs <= 0x1p24 && strides <= 0x1p14; }
  bool suits_pool() const { return taps * overhangs <= 0x1p16; }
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
