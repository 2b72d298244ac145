#include "vision/image_input.h"

#include "pipit/vision.h"
#include "runtime/error.h"
#include "runtime/instance.h"

namespace pipit::vision {

pipit_status as_image_input(const pipit_tensor& input, ImageInput& image, pipit_error* error) {
  const auto is_channel_count = [](int32_t extent) { return extent == 1 || extent == 3; };
  const int32_t* const dims = input.shape.dims;
  const bool is_planar = is_channel_count(dims[1]);
  image = {.batch = dims[0],
           .channels = dims[is_planar ? 1 : 3],
           .height = dims[is_planar ? 2 : 1],
           .width = dims[is_planar ? 3 : 2],
           .is_planar = is_planar,
           .type = static_cast<DataType>(input.type)};
  if (input.shape.rank != 4 || input.bytes == 0 || !is_channel_count(image.channels) ||
      std::max(image.height, image.width) > PIPIT_MAX_FRAME_SIDE)
    return fail(error, PIPIT_UNSUPPORTED,
                "an image recipe needs a first input of [batch, channels, height, width] or "
                "[batch, height, width, channels], with 1 or 3 channels");
  using enum DataType;
  if (std::ranges::count(std::array{f32, f16, u8, i8, i32}, image.type) == 0)
    return fail(error, PIPIT_UNSUPPORTED, "an image recipe cannot fill an input of ",
                fb::EnumNameDataType(image.type));
  return PIPIT_OK;
}

pipit_status find_image_input(const pipit_instance& instance, int32_t slot, ImageInput& image,
                              pipit_error* error) {
  const fb::ImageRecipe* const recipe = instance.model->image_recipe();
  if (recipe == nullptr)
    return fail(error, PIPIT_UNSUPPORTED,
                "the model has no image recipe; compile it with --preset imagenet or another "
                "preset, or with --mean and --std");
  pipit_tensor input{};
  PIPIT_TRY(pipit_input(&instance, 0, &input, error));
  PIPIT_TRY(as_image_input(input, image, error));
  for (const auto* numbers : {recipe->mean(), recipe->std()}) {
    if (size_of(numbers) != 1 && size_of(numbers) != image.channels)
      return fail(error, PIPIT_UNSUPPORTED, "the image recipe has ", size_of(numbers),
                  " channels, and the input ", image.channels);
  }
  const bool has_sound_crop = recipe->crop_fraction() >= 0.1F && recipe->crop_fraction() <= 1;
  if (recipe->fit() == fb::Fit::crop && !has_sound_crop)
    return fail(error, PIPIT_UNSUPPORTED, "a centre crop keeps from 0.1 to 1 of the picture");
  if (slot < 0 || slot >= image.batch)
    return fail(error, PIPIT_INVALID_ARGUMENT, "there is no slot ", slot, " in a batch of ",
                image.batch);
  return PIPIT_OK;
}

// A byte b stands for the real value scale * (b - zero_point), which is (b - mean) / std.
Normalization raw_pixels(const pipit_tensor& input) {
  return {.mean = static_cast<float>(input.zero_point) + (input.type == PIPIT_I8 ? 128.0F : 0),
          .std = input.scale > 0 ? 1 / input.scale : 1};
}

float unsaturated_share(const pipit_tensor& input, Normalization normalization) {
  const Normalization raw = raw_pixels(input);
  const auto pixel_of = [&](float byte) {
    return std::clamp((byte - raw.mean) / raw.std * normalization.std + normalization.mean, 0.0F,
                      255.0F);
  };
  return (pixel_of(255) - pixel_of(0)) / 255;
}

Normalization normalization_for(const pipit_tensor& input, Normalization recipe) {
  const bool is_byte = input.type == PIPIT_U8 || input.type == PIPIT_I8;
  // A range that was measured on pictures can fall a little short of black or white.
  const bool saturates = is_byte && unsaturated_share(input, recipe) < 0.9F;
  return recipe == Normalization{} && saturates ? raw_pixels(input) : recipe;
}

}  // namespace pipit::vision
