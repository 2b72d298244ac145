#include "apps/cli/recipe.h"

#include <cmath>

#include "apps/cli/failure.h"

namespace pipit::cli {
namespace {

using compiler::VisionOptions;
using enum fb::Fit;

const std::map<std::string, VisionOptions>& presets() {
  static const std::map<std::string, VisionOptions> table{{"imagenet",
                                                           {.mean = {123.675F, 116.28F, 103.53F},
                                                            .std = {58.395F, 57.12F, 57.375F},
                                                            .fit = crop,
                                                            .crop_fraction = 0.875F,
                                                            .antialias = true,
                                                            .decoder = fb::Decoder::classes}},
                                                          {"yolo",
                                                           {.std = {255},
                                                            .fit = letterbox,
                                                            .fill = 114,
                                                            .picks_yolo_family = true,
                                                            .picks_fit = true,
                                                            .picks_filter = true,
                                                            .score_threshold = 0.25F,
                                                            .overlap_threshold = 0.7F}},
                                                          {"yolox",
                                                           {.fit = letterbox,
                                                            .anchor = fb::Anchor::corner,
                                                            .fill = 114,
                                                            .bgr = true,
                                                            .decoder = fb::Decoder::yolox,
                                                            .score_threshold = 0.3F}},
                                                          {"yunet",
                                                           {.fit = letterbox,
                                                            .anchor = fb::Anchor::corner,
                                                            .bgr = true,
                                                            .decoder = fb::Decoder::yunet,
                                                            .score_threshold = 0.7F,
                                                            .overlap_threshold = 0.3F,
                                                            .lone_label = "face"}},
                                                          {"ultraface",
                                                           {.mean = {127},
                                                            .std = {128},
                                                            .decoder = fb::Decoder::ssd,
                                                            .score_threshold = 0.7F,
                                                            .overlap_threshold = 0.3F,
                                                            .lone_label = "face"}}};
  return table;
}

/// The flags have been checked against the names.
template <class Enum>
void set_by_name(Enum& value, const std::string& name, const char* const* names) {
  for (int index = 0; names[index] != nullptr; ++index) {
    if (name == names[index]) value = static_cast<Enum>(index);
  }
}

void set_fit(const VisionArguments& arguments, VisionOptions& options) {
  if (arguments.crop) options.fit = crop;
  if (arguments.fill || !arguments.anchor.empty()) options.fit = letterbox;
  set_by_name(options.fit, arguments.fit, fb::EnumNamesFit());
  set_by_name(options.anchor, arguments.anchor, fb::EnumNamesAnchor());
  if (arguments.crop && options.fit != crop) fail("--crop is for --fit crop");
  if ((arguments.fill || !arguments.anchor.empty()) && options.fit != letterbox)
    fail("--fill and --anchor are for --fit letterbox");
  options.crop_fraction = arguments.crop.value_or(options.crop_fraction);
  options.fill = arguments.fill.value_or(options.fill);
  if (!arguments.filter.empty()) options.antialias = arguments.filter == "antialias";
  options.picks_fit &=
      arguments.fit.empty() && !arguments.crop && !arguments.fill && arguments.anchor.empty();
  options.picks_filter &= arguments.filter.empty();
}

/// Training code gives the mean and std for pixels from 0 to 1, or a factor in place of the std.
/// Taken as they are, such numbers make every input hundreds of times too large.
void refuse_other_scales(const VisionArguments& arguments) {
  const auto all_in = [](const std::vector<float>& numbers, float low, float high) {
    return !numbers.empty() &&
           std::ranges::all_of(numbers, [&](float x) { return x >= low && x <= high; });
  };
  const auto changed = [](std::vector<float> numbers, float (*change)(float)) {
    std::ranges::transform(numbers, numbers.begin(), change);
    return fmt::format("{:.6g}", fmt::join(numbers, ","));
  };
  const auto times_255 = [](float x) { return 255 * x; };
  // A std of 1/257, which gives a model all 16 bits of a grey pixel, lies just below this range.
  if (all_in(arguments.std, 1 / 256.5F, 0.05F))
    fail("pixels are divided by --std, and this one looks like a factor; give --std {}",
         changed(arguments.std, [](float x) { return 1 / x; }));

  // Beside another mean, a std below 1 serves pixels of more than 8 bits, as from a thermal camera.
  const bool has_small_mean = all_in(arguments.mean, 0, 0.99F) && !all_in(arguments.mean, 0, 0);
  if (!arguments.mean.empty() && !has_small_mean) return;
  if (!has_small_mean && !all_in(arguments.std, 0.05F, 0.9F)) return;
  std::string advice;
  if (has_small_mean) advice += " --mean " + changed(arguments.mean, times_255);
  if (all_in(arguments.std, 0, 1)) advice += " --std " + changed(arguments.std, times_255);
  fail(
      "--mean and --std are for pixels from 0 to 255, and these are for pixels from 0 to 1; give{}",
      advice);
}

}  // namespace

Strings preset_names() {
  Strings names;
  for (const auto& [name, options] : presets()) names.push_back(name);
  return names;
}

Strings decoder_names() {
  return {fb::EnumNamesDecoder(), fb::EnumNamesDecoder() + static_cast<int>(fb::Decoder::MAX) + 1};
}

std::optional<VisionOptions> parse_vision(const VisionArguments& arguments) {
  if (arguments == VisionArguments{}) return std::nullopt;
  // NaN lies outside no range, so the flags' own checks let it pass.
  for (const auto& [flag, number] : {std::pair{"--crop", arguments.crop},
                                     {"--fill", arguments.fill},
                                     {"--threshold", arguments.threshold},
                                     {"--overlap", arguments.overlap}}) {
    if (number && std::isnan(*number)) fail("{} takes a number, not nan", flag);
  }
  VisionOptions options =
      arguments.preset.empty() ? VisionOptions{} : presets().at(arguments.preset);
  set_fit(arguments, options);
  if (!arguments.channels.empty()) options.bgr = arguments.channels == "bgr";
  if (!arguments.mean.empty()) options.mean = arguments.mean;
  if (!arguments.std.empty()) options.std = arguments.std;
  for (const auto& numbers : {options.mean, options.std}) {
    if ((numbers.size() != 1 && numbers.size() != 3) ||
        !std::ranges::all_of(numbers, [](float x) { return std::isfinite(x); }))
      fail("--mean and --std take one number, or one for each of three channels");
  }
  if (std::ranges::min(options.std) <= 0) fail("--std must be above 0");
  refuse_other_scales(arguments);

  set_by_name(options.decoder, arguments.decoder, fb::EnumNamesDecoder());
  options.picks_yolo_family &= arguments.decoder.empty();
  options.score_threshold = arguments.threshold.value_or(options.score_threshold);
  options.overlap_threshold = arguments.overlap.value_or(options.overlap_threshold);
  return options;
}

}  // namespace pipit::cli
