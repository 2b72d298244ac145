#include <nlohmann/json.hpp>

#include "apps/cli/describe.h"
#include "apps/cli/session.h"
#include "apps/embed/c_source.h"
#include "apps/io/files.h"

namespace pipit::cli {
namespace {

namespace fs = std::filesystem;

/// What NAME.json records of the firmware that is built from NAME.c.
struct Firmware {
  std::string release;
  Strings kernels, ports;
  int max_threads = 1;
  uint64_t block_bytes = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Firmware, release, kernels, ports, max_threads, block_bytes)

std::string identifier_for(const EmbedArguments& arguments) {
  std::string name =
      arguments.name.empty() ? fs::path(arguments.model).stem().string() : arguments.name;
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  // Names that start with `pipit` would collide with the library's own.
  const bool is_free =
      !name.empty() && std::isalpha(name[0]) != 0 && name != "pipit" && !name.starts_with("pipit_");
  if (!arguments.name.empty() && (!is_free || name != arguments.name))
    fail("--name takes a C identifier that starts with a letter, and not with pipit");
  return is_free ? name : "model_" + name;
}

/// The types and shapes that the firmware's own code reads and writes.
Strings ports_of(const Model& model) {
  const fb::Program& program = *description_of(*model.get()).programs()->Get(0);
  Strings ports;
  for (const auto* side : {program.inputs(), program.outputs()}) {
    for (const fb::Port* port : *side) {
      const Tensor tensor = decode_tensor(program, port->tensor());
      ports.push_back(fmt::format("{} {} {}", side == program.inputs() ? "input" : "output",
                                  io::type_name(tensor.type), shape_of(tensor)));
    }
  }
  return ports;
}

void write(const Model& model, const EmbedArguments& arguments) {
  const std::string name = identifier_for(arguments);
  embed::Needs needs = embed::needs_of(model, embed::all_kernels(arguments.kernels == "simd"),
                                       arguments.max_threads);
  if (!needs.unserved_steps.empty()) fail("no kernel runs {}", needs.unserved_steps[0]);
  needs.block_bytes += align_up(arguments.reserve);
  const std::span bytes(static_cast<const std::byte*>(model.get()->bytes), model.get()->size);
  const nlohmann::json record = Firmware{PIPIT_VERSION, needs.kernels, ports_of(model),
                                         arguments.max_threads, needs.block_bytes};

  const fs::path stem = io::make_folder(arguments.output_folder) / name;
  io::PendingFiles files;
  for (const auto& [ending, text] :
       {std::pair{".c", embed::c_source(name, bytes, needs)},
        {".h", embed::c_header(name, bytes.size(), needs, arguments.max_threads)},
        {".json", record.dump(2) + "\n"}}) {
    const std::string path = stem.string() + ending;
    // The folder may be one of sources, with a file of this name.
    if (fs::exists(path) && !io::read_earlier_output(path).starts_with(text.substr(0, 16)))
      fail("{} was not written by `pipit embed`; choose another folder or --name", path);
    files.add(path, std::as_bytes(std::span(text)));
  }
  fmt::println("wrote {}.c, .h and .json: {} of model, {} kernels, and a block of {}",
               stem.string(), describe_bytes(bytes.size()), needs.kernels.size(),
               describe_bytes(needs.block_bytes));
  io::flush_standard_output();
  files.commit();
}

Firmware read_firmware(const EmbedArguments& arguments) {
  const fs::path folder = arguments.checked_folder;
  std::vector<fs::path> records;
  std::error_code missing;
  for (fs::path path : fs::directory_iterator(folder, missing)) {
    if (path.extension() == ".h" && (arguments.name.empty() || path.stem() == arguments.name) &&
        fs::exists(path.replace_extension(".json")))
      records.push_back(path);
  }
  if (records.empty()) fail("{} has no such model written by `pipit embed -o`", folder.string());
  if (records.size() > 1) fail("{} has several models; choose one with --name", folder.string());
  try {
    return nlohmann::json::parse(io::read_file(records[0]));
  } catch (const nlohmann::json::exception& problem) {
    fail("{} is damaged: {}", records[0].string(), problem.what());
  }
}

void check_fit(const Model& model, const EmbedArguments& arguments) {
  const Firmware firmware = read_firmware(arguments);
  if (firmware.release != PIPIT_VERSION)
    fail(
        "the firmware has Pipit {}, whose kernels may differ from those of this {}; check with its "
        "pipit",
        firmware.release, PIPIT_VERSION);
  const embed::Needs needs =
      embed::needs_of(model, firmware.kernels, std::clamp(firmware.max_threads, 1, 256));
  Strings problems;
  for (const std::string& step : needs.unserved_steps)
    problems.push_back("it has no kernel for " + step);
  if (needs.block_bytes > firmware.block_bytes)
    problems.push_back(fmt::format("its block has {} bytes, and the model may need {}",
                                   firmware.block_bytes, needs.block_bytes));
  if (!problems.empty())
    fail("{} does not fit the firmware\n  {}", arguments.model, fmt::join(problems, "\n  "));
  if (ports_of(model) != firmware.ports)
    fmt::println("note: the firmware was built for {}, and this model has {}",
                 fmt::join(firmware.ports, ", "), fmt::join(ports_of(model), ", "));
  fmt::println("{} fits: it needs {} of the block's {} bytes", arguments.model, needs.block_bytes,
               firmware.block_bytes);
}

}  // namespace

void embed_model(const EmbedArguments& arguments) {
  (arguments.checked_folder.empty() ? write : check_fit)(open_model(arguments.model), arguments);
}

}  // namespace pipit::cli
