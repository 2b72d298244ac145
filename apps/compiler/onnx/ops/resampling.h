// Resize, one axis at a time: its many modes become a table of positions and weights.
#pragma once

#include "apps/compiler/graph/graph.h"

namespace pipit::compiler {

enum class CoordinateMode {
  half_pixel,
  half_pixel_symmetric,
  pytorch_half_pixel,
  align_corners,
  asymmetric,
  tf_half_pixel,
  crop
};

/// `legacy` is floor when enlarging and ceil when shrinking, as before opset 11.
enum class Rounding { half_down, half_up, floor, ceil, legacy };

struct ResizeMethod {
  Interpolation interpolation = Interpolation::nearest;
  CoordinateMode coordinates = CoordinateMode::asymmetric;
  Rounding rounding = Rounding::legacy;
  double cubic_a = -0.75;
  bool excludes_outside = false;
  bool antialias = false;
  /// What a crop gives outside the input.
  double fill = 0;
};

struct ResizedAxis {
  int axis = 0;
  int64_t from = 0;
  int64_t to = 0;
  /// As the model gives it, which need not be `to` / `from`.
  double scale = 1;
  /// Of a crop, as fractions of the input.
  double start = 0;
  double end = 1;
};

Value resize(Value x, std::vector<ResizedAxis> axes, const ResizeMethod& method);

}  // namespace pipit::compiler
