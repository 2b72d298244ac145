#include "vision/image_input.h"

#include "pipit/vision.h"
#include "runtime/error.h"

namespace pipit::vision {

pipit_status find_image_input(const fb::Model& model, const fb::Program& program, ImageInput& image,
                              pipit_error* error) {
  const fb::ImageRecipe* const recipe = model.image_recipe();
  if (recipe == nullptr)
    return fail(error, PIPIT_UNSUPPORTED,
                "the model has no image recipe; compile it with --preset imagenet or another "
                "preset, or with --mean and --std");
  const Tensor input = size_of(program.inputs()) > 0
                           ? decode_tensor(program, program.inputs()->Get(0)->tensor())
                           : Tensor{};
  const auto is_channel_count = [](int32_t extent) { return extent == 1 || extent == 3; };
  const int32_t batch = input.shape[0], first = input.shape[1], second = input.shape[2],
                third = input.shape[3];
  image = is_channel_count(first) ? ImageInput{batch, first, second, third, true, input.type}
                                  : ImageInput{batch, third, first, second, false, input.type};
  if (input.rank != 4 || input.elements() == 0 || !is_channel_count(image.channels) ||
      std::max(image.height, image.width) > PIPIT_MAX_FRAME_SIDE)
    return fail(error, PIPIT_UNSUPPORTED,
                "an image recipe needs a first input of [batch, channels, height, width] or "
                "[batch, height, width, channels], with 1 or 3 channels");
  using enum DataType;
  if (std::ranges::count(std::array{f32, f16, u8, i8, i32}, image.type) == 0)
    return fail(error, PIPIT_UNSUPPORTED, "an image recipe cannot fill an input of ",
                fb::EnumNameDataType(image.type));
  for (const auto* numbers : {recipe->mean(), recipe->std()}) {
    if (size_of(numbers) != 1 && size_of(numbers) != image.channels)
      return fail(error, PIPIT_UNSUPPORTED, "the image recipe has ", size_of(numbers),
                  " channels, and the input ", image.channels);
  }
  const bool has_sound_crop = recipe->crop_fraction() >= 0.1F && recipe->crop_fraction() <= 1;
  if (recipe->fit() == fb::Fit::crop && !has_sound_crop)
    return fail(error, PIPIT_UNSUPPORTED, "a centre crop keeps from 0.1 to 1 of the picture");
  return PIPIT_OK;
}

}  // namespace pipit::vision
