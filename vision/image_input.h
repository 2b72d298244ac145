#pragma once

#include <span>

#include "pipit/pipit.h"
#include "schema/decode.h"

namespace pipit::vision {

/// A program's input 0, as a batch of images.
struct ImageInput {
  int32_t batch = 0, channels = 0, height = 0, width = 0;
  bool is_planar = true;
  DataType type = DataType::f32;
};

/// A channel of the input gets (pixel - mean) / std.
struct Normalization {
  float mean = 0, std = 1;

  bool operator==(const Normalization&) const = default;
};

/// Fails unless a frame can fill `input`.
pipit_status as_image_input(const pipit_tensor& input, ImageInput& image, pipit_error* error);

/// Fails unless the instance's model has an image recipe that suits its input, and the batch has
/// an image in `slot`.
pipit_status find_image_input(const pipit_instance& instance, int32_t slot, ImageInput& image,
                              pipit_error* error);

/// The share of the pixel values 0 to 255 that a byte input holds without saturating.
float unsaturated_share(const pipit_tensor& input, Normalization normalization);

/// With this, a byte input holds the pixels themselves; an i8 one holds them less 128.
Normalization raw_pixels(const pipit_tensor& input);

/// What a channel of `input` gets. The default mean and std would saturate most byte inputs, which
/// are made for raw pixels and so get those.
Normalization normalization_for(const pipit_tensor& input, Normalization recipe);

}  // namespace pipit::vision
