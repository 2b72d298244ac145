#pragma once

#include "pipit/pipit.h"
#include "schema/decode.h"

namespace pipit::vision {

/// A program's input 0, as a batch of images.
struct ImageInput {
  int32_t batch = 0, channels = 0, height = 0, width = 0;
  bool is_planar = true;
  DataType type = DataType::f32;
};

/// Fails unless the model has an image recipe, and the input suits it.
pipit_status find_image_input(const fb::Model& model, const fb::Program& program, ImageInput& image,
                              pipit_error* error);

}  // namespace pipit::vision
