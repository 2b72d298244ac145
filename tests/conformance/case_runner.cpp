// Compiles and runs the cases that runner.py sends, a JSON line each. One process for thousands of
// cases saves loading the libraries each time.
#include <nlohmann/json.hpp>

#include <iostream>

#include "apps/cli/session.h"
#include "apps/compiler/compile.h"
#include "apps/io/files.h"
#include "tests/support/poison.h"

namespace pipit {
namespace {

using Json = nlohmann::json;
/// By device and threads. They are kept, since a GPU takes long to start.
using Backends = std::map<std::pair<std::string, int>, std::shared_ptr<cli::Backend>>;

std::vector<std::byte> compile(const Json& request) {
  compiler::Options options;
  for (const auto& [name, path] : request["constants"].items()) {
    const io::Array array = io::read_npy(path.get<std::string>());
    options.import.constants[name] =
        compiler::Constant::from_bytes(array.type, array.shape, array.bytes);
  }
  options.import.shapes = request["shapes"];
  if (request["precision"] == "f16") options.precision = compiler::Precision::f16;
  return compiler::compile(compiler::OnnxModel::open(request["model"].get<std::string>()), options)
      .file;
}

/// Runs twice over poisoned memory, setting the inputs once: both runs must give the same bits.
void run(std::span<const std::byte> file, const Json& request, const Json& target,
         Backends& backends) {
  Model model;
  cli::check(model.load(file));
  const cli::RunSettings settings{
      .threads = target["threads"], .kernels = target["kernels"], .device = target["device"]};
  auto& backend = backends[{settings.device, settings.threads}];
  if (!backend) backend = std::make_shared<cli::Backend>(settings);
  cli::Session session(std::move(model), settings, backend);
  test::poison(session);
  std::vector<io::Array> inputs;
  for (const std::string path : request["inputs"]) inputs.push_back(io::read_npy(path));
  session.set_inputs(inputs);
  session.run();
  const std::vector<io::Array> outputs = session.read_outputs();
  session.run();
  if (!std::ranges::equal(outputs, session.read_outputs(), {}, &io::Array::bytes,
                          &io::Array::bytes)) {
    cli::fail("the second run differs from the first");
  }
  io::PendingFiles files;
  for (size_t index = 0; index < outputs.size(); ++index) {
    files.add(fmt::format("{}{}.npy", target["prefix"].get<std::string>(), index),
              io::encode_npy(outputs[index]));
  }
  files.commit();
}

Json answer(const Json& request, Backends& backends) {
  const char* outcome = "refused";
  try {
    const std::vector<std::byte> file = compile(request);
    outcome = "failed";
    for (const Json& target : request["targets"]) run(file, request, target, backends);
    return Json::object();
  } catch (const std::runtime_error& failure) {
    return {{outcome, failure.what()}};
  }
}

}  // namespace
}  // namespace pipit

int main() try {
  pipit::Backends backends;
  for (std::string line; std::getline(std::cin, line);) {
    std::cout << pipit::answer(nlohmann::json::parse(line), backends) << '\n' << std::flush;
  }
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
