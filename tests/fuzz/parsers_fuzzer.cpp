// The small parsers. An input's first byte picks one, and the rest is its text.
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <onnx/defs/parser.h>

#include "apps/cli/compile_flags.h"
#include "apps/cli/recipe.h"
#include "apps/compiler/onnx/metadata.h"
#include "apps/compiler/onnx/ops/einsum.h"
#include "apps/io/labels.h"
#include "apps/io/npy.h"
#include "platforms/cpu/usable_cores.h"
#include "tests/fuzz/compile_or_refuse.h"
#include "tests/fuzz/scratch_file.h"

namespace pipit::test {
namespace {

void expect(bool holds) {
  if (!holds) std::abort();
}

/// Empty if `parse` refuses its input with a message.
template <class Parse>
auto unless_refused(const Parse& parse) -> std::optional<decltype(parse())> {
  try {
    return parse();
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

void read_array(std::string_view text) {
  const auto array = unless_refused([&] { return io::read_npy(scratch_file("a.npy", text)); });
  if (!array) return;
  const std::vector<std::byte> file = io::encode_npy(*array);
  const io::Array again = io::read_npy(
      scratch_file("a.npy", {reinterpret_cast<const char*>(file.data()), file.size()}));
  expect(again.type == array->type && again.shape == array->shape && again.bytes == array->bytes);
  expect(array->bytes.size() == compiler::element_count(array->shape) * element_bytes(array->type));
}

/// Labels reach callers as C strings in UTF-8.
void check_labels(const std::optional<cli::Strings>& labels) {
  for (const std::string& label : labels.value_or(cli::Strings{}))
    expect(io::is_utf8(label) && label.find('\0') == std::string::npos);
}

void read_labels(std::string_view text) {
  const auto path = scratch_file("labels.txt", text);
  for (const bool is_dictionary : {false, true})
    check_labels(unless_refused([&] { return io::read_labels(path, is_dictionary).names; }));
}

void read_class_names(std::string_view text) {
  onnx::ModelProto model;
  model.mutable_graph();
  model.add_opset_import();
  auto& entry = *model.add_metadata_props();
  entry.set_key("names");
  entry.set_value(text);
  const auto opened =
      compiler::OnnxModel::open(scratch_file("names.onnx", model.SerializeAsString()));
  check_labels(unless_refused([&] { return compiler::class_names_of(opened); }));
}

/// Its operands take their shapes from the equation: an axis for a letter, and two for an ellipsis.
void lower_equation(std::string_view text) {
  compiler::Graph graph;
  unless_refused([&] {
    compiler::Values operands;
    for (const std::string_view term : absl::StrSplit(text.substr(0, text.find("->")), ',')) {
      compiler::Shape shape;
      for (const unsigned char label : term) {
        if (label != ' ') shape.push_back(label % 4);
      }
      if (const size_t at = term.find("..."); at < shape.size())
        shape.erase(shape.begin() + static_cast<int>(at));
      operands.push_back(graph.make_input(DataType::f32, shape));
    }
    return compiler::einsum(std::string(text), operands);
  });
}

/// As CLI11 leaves them: a choice is one of its list, and a number is not outside its range.
void set_recipe_flag(std::string_view flag, const std::string& value,
                     cli::VisionArguments& vision) {
  float number = 0;
  const bool is_number = absl::SimpleAtof(value, &number);
  const auto is_within = [&](float low, float high) {
    return is_number && !(number < low) && !(number > high);
  };
  const auto is_among = [&](const cli::Strings& choices) {
    return std::ranges::count(choices, value) > 0;
  };
  if (flag == "preset" && is_among(cli::preset_names())) vision.preset = value;
  if (flag == "decoder" && is_among(cli::decoder_names())) vision.decoder = value;
  if (flag == "fit" && is_among({"stretch", "crop", "letterbox"})) vision.fit = value;
  if (flag == "mean" && is_number) vision.mean.push_back(number);
  if (flag == "std" && is_number) vision.std.push_back(number);
  if (flag == "crop" && is_within(0.1F, 1)) vision.crop = number;
  if (flag == "fill" && is_within(0, 255)) vision.fill = number;
  if (flag == "threshold" && is_within(0, 1)) vision.threshold = number;
  if (flag == "overlap" && is_within(0, 1)) vision.overlap = number;
}

void set_flag(std::string_view flag, const std::string& value, cli::CompileArguments& arguments) {
  if (flag == "shape") arguments.shapes.push_back(value);
  if (flag == "constant" && !value.ends_with(".npy")) arguments.constants.push_back(value);
  if (flag == "output") arguments.outputs.push_back(value);
  if (flag == "state") arguments.states.push_back(value);
  if (flag == "train") arguments.training = value;
  if (flag == "model-version") arguments.version = value;
  set_recipe_flag(flag, value, arguments.vision);
}

/// A line for each flag of `pipit compile`, without its dashes.
void compile_with_flags(std::string_view text) {
  static const auto path = [] {
    onnx::ModelProto model;
    expect(onnx::OnnxParser::Parse(model, R"(<ir_version: 10, opset_import: ["": 20]>
      g (float[n,3,h,w] x, float[n,2] s, int8[k] k) => (float[] y, int8[] m) <float[2,3,1,1] weights = {1, 2, 3, 4, 5, 6}> {
        c = Conv(x, weights) p = GlobalAveragePool(c) f = Flatten(p) y = Add(f, s) m = Neg(k) })")
               .IsOK());
    return scratch_file("flags.onnx", model.SerializeAsString());
  }();
  cli::CompileArguments arguments;
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    const std::pair<std::string_view, std::string> words =
        absl::StrSplit(line, absl::MaxSplits(' ', 1));
    set_flag(words.first, words.second, arguments);
  }
  if (const auto options = unless_refused([&] { return cli::parse_options(arguments); }))
    compile_or_refuse(path, *options);
}

/// A quota, and after a blank line the cgroups that the process is in.
void read_cgroups(std::string_view text) {
  if (text.find("..") != std::string_view::npos) return;  // it would lead out of the folder
  const std::pair<std::string_view, std::string_view> files =
      absl::StrSplit(text, absl::MaxSplits("\n\n", 1));
  const auto mount = scratch_file("cpu.max", files.first).parent_path();
  expect(cgroup_cores(scratch_file("cgroup", files.second).c_str(), mount.c_str()) >= 1);
}

}  // namespace
}  // namespace pipit::test

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace pipit::test;
  // In the order of parsers_seeds.py.
  constexpr std::array parsers{read_array,     read_labels,        read_class_names,
                               lower_equation, compile_with_flags, read_cgroups};
  if (size > 0)
    parsers[data[0] % parsers.size()]({reinterpret_cast<const char*>(data) + 1, size - 1});
  return 0;
}
