#pragma once

#include <optional>

#include "schema/step.h"

namespace pipit {

/// A convolution or pool whose window extends over one or two spatial axes, with every image as
/// [pixels, channels] and any weights as [output channels, taps x input channels].
struct PixelStep {
  Step step;
  /// Down, then across. A line of pixels is an image of one row.
  std::array<WindowAxis, 2> window;
  int32_t height = 1, width = 1, output_height = 1, output_width = 1;
};

/// Empty if the step's strides do not allow that.
std::optional<PixelStep> by_pixels(const Step& step);

/// A matrix product as a convolution of one tap over a line of pixels. It keeps its batch axes.
PixelStep as_convolution(const Step& matmul);

/// With the last two axes swapped.
Tensor transposed(Tensor matrices);

}  // namespace pipit
