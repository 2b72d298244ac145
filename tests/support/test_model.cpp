#include "tests/support/test_model.h"

#include <random>
#include <regex>

#include "apps/cli/baseline.h"
#include "apps/compiler/compile.h"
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
  return std::ranges::max(baseline.output_errors(session));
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

}  // namespace pipit::test
