#include "tests/support/test_model.h"

#include <random>
#include <regex>

#include "apps/cli/baseline.h"
#include "apps/compiler/compile.h"
#include "apps/io/files.h"
#include "schema/file_header.h"
#include "tests/support/poison.h"

namespace pipit::test {
namespace {

using namespace compiler;

void fix_weights(const std::string& text, Options& options) {
  std::mt19937 random(7);
  const std::regex weights(R"(float\[([\d,]*)\] (w\w*))");
  for (auto match = std::sregex_iterator(text.begin(), text.end(), weights);
       match != std::sregex_iterator(); ++match) {
    Shape shape;
    std::istringstream extents(match->str(1));
    for (std::string extent; std::getline(extents, extent, ',');)
      shape.push_back(std::stoll(extent));
    std::vector<float> numbers(element_count(shape));
    std::ranges::generate(
        numbers, [&] { return std::uniform_real_distribution<float>(-0.5F, 0.5F)(random); });
    options.import.constants[match->str(2)] = Constant::of(numbers, shape);
  }
}

/// Saves a run for `./dev firmware` to repeat on other CPUs.
void keep(const cli::Session& session, std::span<const std::byte> file,
          const std::filesystem::path& root) {
  const auto folder = io::make_folder(root / fmt::format("{:016x}", hash_bytes(file)));
  io::PendingFiles files;
  files.add(folder / "model.pipit", file);
  for (const auto& [side, tensors] :
       {std::pair{"input", session.inputs()}, {"output", session.outputs()}}) {
    for (size_t index = 0; index < tensors.size(); ++index)
      files.add(folder / fmt::format("{}_{}.npy", side, index),
                io::encode_npy(cli::array_of(tensors[index])));
  }
  files.commit();
}

}  // namespace

TestModel::TestModel(const std::string& graph, Options options, int opset)
    : text_(fmt::format(
          R"(<ir_version: 10, opset_import: ["": {}, "local": 1, "com.microsoft": 1]> graph {})",
          opset, graph)) {
  fix_weights(text_, options);
  file_ = compile(OnnxModel::parse_text(text_), options).file;
}

Model TestModel::load() const {
  Model model;
  cli::check(model.load(file_));
  return model;
}

const fb::Program& TestModel::program() const {
  return *fb::GetModel(file_.data())->programs()->Get(0);
}

Strings TestModel::steps() const {
  Strings result;
  for (const fb::Step* entry : *program().steps()) {
    std::string& text = result.emplace_back(fb::EnumNameOp(entry->op()));
    for (const Stage& stage : decode_step(program(), *entry).epilogue)
      text += fmt::format(" +{}", fb::EnumNameFunction(stage.function));
  }
  return result;
}

Strings TestModel::libraries(const cli::RunSettings& settings) const {
  const cli::Session session(load(), settings);
  Strings result;
  for (size_t step = 0; step < session.program().steps()->size(); ++step) {
    const std::string kernel = session.kernel_of(step);
    result.push_back(kernel.substr(0, kernel.find(':')));
  }
  return result;
}

double TestModel::error(const cli::RunSettings& settings) const {
  cli::Session session(load(), settings);
  poison(session);
  session.set_random_inputs();
  const cli::Baseline baseline(OnnxModel::parse_text(text_), session);
  cli::check(session.instance().reset_state());
  session.run();
  if (const char* const folder = std::getenv("PIPIT_KEEP_MODELS")) keep(session, file_, folder);
  double worst = 0;
  for (size_t index = 0; const pipit_tensor& output : session.outputs())
    worst =
        std::max(worst, cli::tensor_error(view_of(output), view_of(baseline.outputs()[index++])));
  return worst;
}

void TestModel::expect(const Strings& expected_steps) const {
  CHECK(steps() == expected_steps);
  for (const std::string& name : cli::library_names(Device::cpu)) {
    CAPTURE(name);
    CHECK(error({.threads = 2, .kernels = {name}}) < 1e-5);
  }
}

std::string refusal_of(const std::string& graph, const Options& options, int opset) {
  try {
    const TestModel model(graph, options, opset);
  } catch (const std::runtime_error& refusal) {
    return refusal.what();
  }
  return "it compiles";
}

std::span<float> floats_of(const pipit_tensor& tensor) {
  return {static_cast<float*>(tensor.data), tensor.bytes / sizeof(float)};
}

std::vector<float> run_on(Instance& instance, float value) {
  pipit_tensor input{}, output{};
  cli::check(instance.input(0, input));
  cli::check(instance.output(0, output));
  std::ranges::fill(floats_of(input), value);
  cli::check(instance.run());
  return {floats_of(output).begin(), floats_of(output).end()};
}

}  // namespace pipit::test
