// Plans how a frame becomes an input, and hands the plan to the CPU or the GPU.
#include <cmath>

#include "kernels/simd/frame.h"
#include "runtime/instance.h"
#include "vision/image_input.h"

namespace pipit::vision {
namespace {

using scalar::FramePlan;

/// Where a format keeps one component.
struct Place {
  int plane, offset, step, halves_x = 0, halves_y = 0;
};

/// By format.
constexpr std::array<std::array<Place, 3>, PIPIT_GREY16 + 1> places{{
    {{{0, 0, 1}, {1, 0, 2, 1, 1}, {1, 1, 2, 1, 1}}},
    {{{0, 0, 1}, {1, 0, 1, 1, 1}, {2, 0, 1, 1, 1}}},
    {{{0, 0, 2}, {0, 1, 4, 1}, {0, 3, 4, 1}}},
    {{{0, 1, 2}, {0, 0, 4, 1}, {0, 2, 4, 1}}},
    {{{0, 0, 3}, {0, 1, 3}, {0, 2, 3}}},
    {{{0, 2, 3}, {0, 1, 3}, {0, 0, 3}}},
    {{{0, 0, 4}, {0, 1, 4}, {0, 2, 4}}},
    {{{0, 0, 1}, {0, 0, 1}, {0, 0, 1}}},
    {{{0, 0, 2}, {0, 0, 2}, {0, 0, 2}}},
}};

pipit_status find_components(const pipit_frame& frame, FramePlan& plan, pipit_error* error) {
  const auto format = std::bit_cast<std::underlying_type_t<pipit_pixel_format>>(frame.format);
  if (std::cmp_less(format, 0) || std::cmp_greater_equal(format, places.size()))
    return fail(error, PIPIT_INVALID_ARGUMENT, "the frame's format is unknown");
  if (std::min(frame.width, frame.height) < 1 ||
      std::max(frame.width, frame.height) > PIPIT_MAX_FRAME_SIDE)
    return fail(error, PIPIT_INVALID_ARGUMENT, "a frame's sides are from 1 to ",
                PIPIT_MAX_FRAME_SIDE, ", not ", frame.width, " and ", frame.height);
  std::array<ptrdiff_t, 3> line_bytes{};
  for (const Place& place : places[format])
    line_bytes[place.plane] = std::max<ptrdiff_t>(
        line_bytes[place.plane], ((frame.width + place.halves_x) >> place.halves_x) * place.step);
  for (int index = 0; const Place& place : places[format]) {
    const ptrdiff_t least = line_bytes[place.plane], stride = frame.strides[place.plane];
    if (frame.planes[place.plane] == nullptr || (stride != 0 && stride < least && stride > -least))
      return fail(error, PIPIT_INVALID_ARGUMENT, "plane ", place.plane,
                  " of the frame is null, or its stride is under a line's ", least, " bytes");
    plan.components[index++] = {frame.planes[place.plane] + place.offset,
                                stride != 0 ? stride : least, place.step, place.halves_x,
                                place.halves_y};
  }
  plan.format = frame.format;
  plan.frame_width = frame.width;
  return PIPIT_OK;
}

void plan_conversion(const pipit_frame& frame, FramePlan& plan) {
  // The shares of red and blue in luma define the rest.
  const float red = frame.is_bt709 != 0 ? 0.2126F : 0.299F,
              blue = frame.is_bt709 != 0 ? 0.0722F : 0.114F, green = 1 - red - blue;
  const bool is_full = frame.is_full_range != 0;
  const float luma = is_full ? 1 : 255.0F / 219, chroma = is_full ? 2 : 2 * 255.0F / 224;
  const float from_u = chroma * (1 - blue), from_v = chroma * (1 - red);
  plan.black = is_full ? 0 : 16;
  plan.to_rgb.rows = {{{luma, 0, from_v},
                       {luma, -from_u * blue / green, -from_v * red / green},
                       {luma, from_u, 0}}};
  for (auto& row : plan.to_rgb.rows) row[3] = -luma * plan.black - 128 * (row[1] + row[2]);
}

/// Sizes and offsets are rounded as the models' makers round them: torchvision for a crop,
/// Ultralytics for a centred letterbox, and YOLOX for one in the corner.
void plan_fit(const fb::ImageRecipe& recipe, FramePlan& plan) {
  const auto zoom_of = [&](const scalar::FrameAxis& axis) {
    return (recipe.fit() == fb::Fit::crop
                ? std::floor(static_cast<float>(axis.extent) / recipe.crop_fraction())
                : axis.extent) /
           static_cast<double>(axis.size);
  };
  const auto [least, most] = std::minmax({zoom_of(plan.across), zoom_of(plan.down)});
  // Keeps a product that should be whole from rounding down.
  constexpr double nudge = 1e-6;
  for (scalar::FrameAxis* axis : {&plan.across, &plan.down}) {
    const auto set_size = [&](double size) {
      axis->scaled = static_cast<int32_t>(std::clamp(size, 1.0, 0x1p30));
    };
    axis->scaled = axis->extent;
    if (recipe.fit() == fb::Fit::crop) {
      set_size(axis->size * most + nudge);
      axis->offset = -static_cast<int32_t>(std::nearbyint((axis->scaled - axis->extent) / 2.0));
    } else if (recipe.fit() == fb::Fit::letterbox && recipe.anchor() == fb::Anchor::centre) {
      set_size(std::nearbyint(axis->size * least));
      axis->offset = (axis->extent - axis->scaled) / 2;
    } else if (recipe.fit() == fb::Fit::letterbox) {
      set_size(axis->size * least + nudge);
    }
    if (recipe.antialias())
      axis->reach =
          std::max(static_cast<float>(axis->size) / static_cast<float>(axis->scaled), 1.0F);
  }
  plan.fill = recipe.fill();
}

void plan_input(const fb::ImageRecipe& recipe, const ImageInput& image, const pipit_tensor& input,
                FramePlan& plan) {
  for (int channel = 0; channel < image.channels; ++channel) {
    auto& row = plan.to_input.rows[channel];
    if (image.channels == 1) {
      row = {0.299F, 0.587F, 0.114F};
    } else {
      row[recipe.bgr() ? 2 - channel : channel] = 1;
    }
    const Normalization normalization =
        normalization_for(input, {.mean = recipe.mean()->Get(channel % size_of(recipe.mean())),
                                  .std = recipe.std()->Get(channel % size_of(recipe.std()))});
    row[3] = -normalization.mean;
    const float unit = normalization.std * (input.scale > 0 ? input.scale : 1);
    for (float& factor : row) factor /= unit;
    row[3] += static_cast<float>(input.zero_point);
  }
  plan.type = image.type;
  plan.channels = image.channels;
  plan.pixel_stride = image.is_planar ? 1 : image.channels;
  plan.channel_stride = image.is_planar ? ptrdiff_t{image.height} * image.width : 1;
}

pipit_status find_region(const pipit_frame& frame, const pipit_region& wanted, pipit_region& region,
                         pipit_error* error) {
  const auto [x, y, width, height] = wanted;
  region = x == 0 && y == 0 && width == 0 && height == 0
               ? pipit_region{0, 0, frame.width, frame.height}
               : wanted;
  if (x >= 0 && y >= 0 && region.width > 0 && region.height > 0 && width <= frame.width - x &&
      height <= frame.height - y)
    return PIPIT_OK;
  return fail(error, PIPIT_INVALID_ARGUMENT, "the region of ", width, "x", height, " at ", x, ", ",
              y, " is not inside the frame of ", frame.width, "x", frame.height);
}

pipit_frame_map map_of(const FramePlan& plan, const pipit_region& region, int32_t slot) {
  const auto scale = [](const scalar::FrameAxis& axis) {
    return static_cast<float>(axis.size) / static_cast<float>(axis.scaled);
  };
  const auto offset = [&](const scalar::FrameAxis& axis) {
    return static_cast<float>(axis.first) - static_cast<float>(axis.offset) * scale(axis);
  };
  return {scale(plan.across), scale(plan.down), offset(plan.across),
          offset(plan.down),  region,           slot};
}

}  // namespace
}  // namespace pipit::vision

using namespace pipit;
using namespace pipit::vision;

pipit_status pipit_set_frame(pipit_instance* instance, const pipit_frame* frame,
                             const pipit_frame_options* options, pipit_frame_map* map,
                             pipit_error* error) {
  if (instance == nullptr || frame == nullptr)
    return fail(error, PIPIT_INVALID_ARGUMENT, "the instance or the frame is null");
  const auto [wanted, slot, flags] = options != nullptr ? *options : pipit_frame_options{};
  ImageInput image;
  pipit_tensor input{};
  pipit_region region{};
  FramePlan plan;
  PIPIT_TRY(find_image_input(*instance, slot, image, error));
  PIPIT_TRY(pipit_input(instance, 0, &input, error));
  PIPIT_TRY(find_components(*frame, plan, error));
  PIPIT_TRY(find_region(*frame, wanted, region, error));
  const bool is_on_device = frame->is_on_device != 0,
             stays_on_device = (flags & PIPIT_INPUTS_ON_DEVICE) != 0;
  if (is_on_device ? instance->convert_frame == nullptr
                   : stays_on_device && input.device_data != input.data)
    return fail(error, PIPIT_INVALID_ARGUMENT,
                is_on_device ? "a frame on the device needs a CUDA instance"
                             : "only a frame on the device can go to the input on the device");

  plan.across = {.first = region.x, .size = region.width, .extent = image.width};
  plan.down = {.first = region.y, .size = region.height, .extent = image.height};
  plan.input = static_cast<std::byte*>(stays_on_device ? input.device_data : input.data) +
               input.bytes / image.batch * slot;
  plan_conversion(*frame, plan);
  plan_fit(*instance->model->image_recipe(), plan);
  plan_input(*instance->model->image_recipe(), image, input, plan);
  if (map != nullptr) *map = map_of(plan, region, slot);

  const Turn turn(*instance->context);
  if (is_on_device) return instance->convert_frame(plan, *instance->context, error);
  simd::convert_frame(plan, *instance->context);
  return PIPIT_OK;
}
