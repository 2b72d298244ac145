// Which convolutions and matrix products have fast kernels for a quantized input.
#pragma once

#include "apps/compiler/graph/layout.h"
#include "schema/step.h"

namespace pipit::compiler {

enum class ByteLayer { none, depthwise, product };

/// For a step whose input 1 is constant, with `weights` for its layout.
inline ByteLayer byte_layer_of(Op op, const Attributes& attributes, const Layout& weights) {
  const Shape& shape = weights.shape;
  if (op == Op::matmul) {
    const int64_t depth = shape[shape.size() - 2];
    for (int axis = 0; axis < weights.rank() - 2; ++axis) {
      if (weights.varies_along(axis)) return ByteLayer::none;
    }
    return depth >= 4 && depth <= most_exact_depth ? ByteLayer::product : ByteLayer::none;
  }
  if (op != Op::convolution || attributes.window.size() > 2) return ByteLayer::none;
  const WindowAxis &down = attributes.window[0],
                   &across = attributes.window[attributes.window.size() - 1];
  if (shape[1] == 1 && shape[0] == attributes.groups) {
    const bool slides = &down != &across && down.size == across.size &&
                        (down.size == 3 || down.size == 5) && down.stride == across.stride &&
                        down.stride <= 2 && down.dilation == 1 && across.dilation == 1;
    return slides ? ByteLayer::depthwise : ByteLayer::none;
  }
  // Four bytes are multiplied at once. With few channels, they come from neighbouring pixels.
  const int64_t depth = element_count(shape) / shape[0];
  const bool joins = attributes.groups == 1 && across.dilation == 1 && depth <= 1024;
  return shape[1] * (joins ? across.size : 1) >= 4 && depth <= most_exact_depth ? ByteLayer::product
                                                                                : ByteLayer::none;
}

}  // namespace pipit::compiler
