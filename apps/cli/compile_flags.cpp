#include "apps/cli/compile_flags.h"

#include <charconv>
#include <ranges>

#include "apps/cli/failure.h"
#include "apps/cli/recipe.h"
#include "apps/io/npy.h"

namespace pipit::cli {
namespace {

using namespace compiler;

Shape parse_shape(const std::string& text) {
  Shape shape;
  for (const auto word : std::views::split(text, 'x')) {
    const char* const last = word.data() + word.size();
    const auto [end, failure] = std::from_chars(word.data(), last, shape.emplace_back());
    if (failure != std::errc{} || end != last || shape.back() < 0)
      fail("--shape takes extents like 1x3x224x224, not \"{}\"", text);
  }
  return shape;
}

/// The n-th shape given for a name belongs to the n-th set, and a name given once to every set.
std::vector<ShapeSet> parse_shape_sets(const Strings& flags) {
  std::map<std::string, std::vector<Shape>> shapes;
  size_t count = 1;
  for (const std::string& flag : flags) {
    const auto [name, text] = split_assignment("--shape", flag);
    shapes[name].push_back(parse_shape(text));
    count = std::max(count, shapes[name].size());
  }
  std::vector<ShapeSet> sets;
  for (size_t index = 0; index < count; ++index) {
    ShapeSet set;
    for (const auto& [name, list] : shapes) {
      if (list.size() != 1 && list.size() != count)
        fail("--shape gives \"{}\" {} shapes; give it 1, or one for each of the {} sets", name,
             list.size(), count);
      set[name] = list[index % list.size()];
    }
    if (std::ranges::count(sets, set) == 0) sets.push_back(set);
  }
  return sets;
}

FixedValue parse_constant(const std::string& text) {
  if (!text.ends_with(".npy")) return text;
  const io::Array array = io::read_npy(text);
  return Constant::from_bytes(array.type, array.shape, array.bytes);
}

}  // namespace

Options parse_options(const CompileArguments& arguments) {
  // Without its type's name, g++ 12 destroys the inner struct twice if a later member throws.
  Options options{.import = ImportOptions{.outputs = arguments.outputs},
                  .shape_sets = parse_shape_sets(arguments.shapes),
                  .version = arguments.version,
                  .vision = parse_vision(arguments.vision)};
  for (const std::string& flag : arguments.constants) {
    const auto [name, text] = split_assignment("--constant", flag);
    options.import.constants[name] = parse_constant(text);
  }
  for (const std::string& flag : arguments.states) {
    const auto [output, input] = split_assignment("--state", flag);
    options.import.states.push_back({output, input});
  }
  std::erase_if(options.devices, [&](Device device) {
    return std::ranges::count(arguments.devices, fb::EnumNameDevice(device)) == 0;
  });
  if (arguments.precision == "f16") options.precision = Precision::f16;
  if (arguments.precision == "bf16") options.precision = Precision::bf16;
  if (arguments.precision == "int8") options.precision = Precision::int8;
  if ((options.precision == Precision::int8) == arguments.calibration.empty() ||
      (arguments.max_error && arguments.calibration.empty()))
    fail("--precision int8 and --calibrate go together, and --max-error needs them");
  if (options.precision > Precision::f16 && options.devices.front() != Device::cpu)
    fail("--precision {} is for the CPU's program, and --devices leaves that out",
         arguments.precision);
  if (options.precision == Precision::f16 && options.devices.back() != Device::cuda)
    fail("--precision f16 is for the CUDA program, and --devices leaves that out");
  if (!arguments.training.empty()) {
    const bool names_a_node =
        arguments.training.starts_with("from:") && arguments.training.size() > 5;
    if (!names_a_node && arguments.training != "all")
      fail("--train takes all or from:NODE, not \"{}\"", arguments.training);
    options.training = {names_a_node ? arguments.training.substr(5) : "", arguments.batch};
  }
  return options;
}

}  // namespace pipit::cli
