#include "apps/cli/run_photo.h"
#include "apps/io/files.h"

namespace pipit::cli {
namespace {

namespace fs = std::filesystem;
using Arrays = std::vector<io::Array>;

/// Whether the arrays are a clip for a streaming model: its inputs, stacked along a new first axis.
bool is_clip(const Session& session, const Arrays& arrays) {
  const auto is_stack = [&](const io::Array& array, const pipit_tensor& input) {
    return std::ssize(array.shape) == input.shape.rank + 1 && array.shape[0] > 0 &&
           array.shape[0] == arrays[0].shape[0];
  };
  return size_of(description_of(*session.model().get()).state_inputs()) > 0 && !arrays.empty() &&
         std::ranges::equal(arrays, session.inputs(), is_stack);
}

Arrays run_clip(Session& session, const Arrays& clip, const Strings& files) {
  const int64_t frames = clip[0].shape[0];
  Arrays stacks;
  for (int64_t frame = 0; frame < frames; ++frame) {
    Arrays inputs;
    for (const io::Array& stack : clip) {
      const int64_t size = std::ssize(stack.bytes) / frames;
      const auto first = stack.bytes.begin() + frame * size;
      inputs.push_back(
          {stack.type, {stack.shape.begin() + 1, stack.shape.end()}, {first, first + size}});
    }
    session.set_inputs(inputs, files);
    session.run();
    for (size_t index = 0; io::Array& output : session.read_outputs()) {
      output.shape.insert(output.shape.begin(), frames);
      if (frame == 0) stacks.push_back({output.type, output.shape});
      std::ranges::copy(output.bytes, std::back_inserter(stacks[index++].bytes));
    }
  }
  return stacks;
}

Arrays run_tensors(Session& session, const Strings& files) {
  Arrays arrays;
  for (const std::string& file : files) arrays.push_back(io::read_npy(file));
  if (is_clip(session, arrays)) return run_clip(session, arrays, files);
  session.set_inputs(arrays, files);
  session.run();
  return session.read_outputs();
}

fs::path output_file(const fs::path& folder, size_t index) {
  return folder / fmt::format("output_{}.npy", index);
}

/// Fails before the run if an input is among the files that it would replace.
void check_outputs(const RunArguments& arguments, size_t count) {
  for (const std::string& input : arguments.inputs) io::protect_input(input);
  for (size_t index = 0; index < count; ++index)
    io::require_no_input(output_file(arguments.output_folder, index));
}

void write_outputs(const fs::path& folder, const Arrays& outputs) {
  io::flush_standard_output();
  io::make_folder(folder);
  io::PendingFiles files;
  for (size_t index = 0; index < outputs.size(); ++index)
    files.add(output_file(folder, index), io::encode_npy(outputs[index]));
  files.commit();
}

}  // namespace

void run(const RunArguments& arguments) {
  Session session(open_model(arguments.model), arguments.settings);
  const bool writes_tensors = !arguments.output_folder.empty();
  if (writes_tensors) check_outputs(arguments, session.outputs().size());
  if (arguments.inputs.size() == 1 && !arguments.inputs[0].ends_with(".npy")) {
    run_photo(session, arguments.inputs[0], writes_tensors);
    if (writes_tensors) write_outputs(arguments.output_folder, session.read_outputs());
    return;
  }
  if (!writes_tensors) fail("give a folder for the outputs: -o DIR");
  write_outputs(arguments.output_folder, run_tensors(session, arguments.inputs));
}

}  // namespace pipit::cli
