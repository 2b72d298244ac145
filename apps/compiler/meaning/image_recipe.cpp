#include "apps/compiler/meaning/image_recipe.h"

#include "apps/compiler/meaning/evidence.h"

namespace pipit::compiler {
namespace {

using vision::Normalization;

/// The bytes that the graph rounds a float input to before anything else reads it, if it does.
std::optional<pipit_tensor> bytes_behind(const Graph& graph, Value value) {
  for (const auto& node : graph.nodes()) {
    if (node->inputs.empty() || node->inputs[0] != value) continue;
    if (!value.is_private()) break;
    value = node->output();
    if (const Grid grid = value->grid; grid && node->epilogue.size() == 1)
      return pipit_tensor{.type = PIPIT_U8, .scale = grid.scale, .zero_point = grid.zero_point};
    if (!node->is_view()) break;
  }
  return std::nullopt;
}

/// `min_share` of the 256 pixel values must not saturate, and 16 must stay apart.
void require_to_hold(const pipit_tensor& bytes, Normalization normalization, float min_share) {
  const Normalization raw = vision::raw_pixels(bytes);
  const bool saturates = vision::unsaturated_share(bytes, normalization) < min_share,
             is_coarse = 255 * raw.std / normalization.std < 16;
  require(!saturates && !is_coarse,
          "its input is 8-bit, and with a mean of {:.5g} and a std of {:.5g} {}; give the numbers "
          "that the model was made for: --mean {:.5g} --std {:.5g} fill its range exactly",
          normalization.mean, normalization.std,
          is_coarse ? "it would get only a few levels of grey" : "most pixels would saturate it",
          raw.mean, raw.std);
}

}  // namespace

void settle_normalization(const Graph& graph, VisionOptions& vision) {
  const int32_t channels = image_input_of(graph).channels;
  for (const size_t count : {vision.mean.size(), vision.std.size()}) {
    require(count == 1 || std::cmp_equal(count, channels),
            "the image recipe has {} channels, and the input {}", count, channels);
  }
  const pipit_tensor input = tensor_of(graph.inputs[0]);
  if (vision.mean == VisionOptions{}.mean && vision.std == VisionOptions{}.std) {
    const Normalization settled = vision::normalization_for(input, {});
    vision.mean = {settled.mean};
    vision.std = {settled.std};
  }
  const bool is_byte = input.type == PIPIT_U8 || input.type == PIPIT_I8;
  const auto bytes = is_byte ? input : bytes_behind(graph, graph.inputs[0].value);
  for (int32_t channel = 0; bytes && channel < channels; ++channel) {
    // A float input's range was measured on pictures, which may all have been dark.
    require_to_hold(*bytes,
                    {.mean = vision.mean[channel % vision.mean.size()],
                     .std = vision.std[channel % vision.std.size()]},
                    is_byte ? 0.5F : 0.1F);
  }
}

}  // namespace pipit::compiler
