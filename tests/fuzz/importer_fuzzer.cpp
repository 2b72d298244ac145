// ONNX bytes through the whole compiler.
#include "tests/fuzz/compile_or_refuse.h"
#include "tests/fuzz/importer_mutator.h"
#include "tests/fuzz/scratch_file.h"

namespace pipit::test {
namespace {

using compiler::Precision;

/// The model's version picks the flags, so that an input is a plain ONNX file.
compiler::Options options_for(const onnx::ModelProto& model) {
  const onnx::GraphProto& graph = model.graph();
  compiler::Options options;
  switch (model.model_version() & 7) {
    case 1: options.precision = Precision::f16; break;
    case 2: options.precision = Precision::bf16; break;
    case 3: options.training = {.batch = 2}; break;
    case 4: options.vision = {.picks_yolo_family = true}; break;
    case 5:
      if (graph.input_size() > 0 && graph.output_size() > 0)
        options.import.states = {{graph.output(0).name(), graph.input(0).name()}};
      break;
    default: break;
  }
  return options;
}

}  // namespace
}  // namespace pipit::test

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace pipit::test;
  static const auto external_data = scratch_file("weights.bin", std::string(256, '\1'));
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  onnx::ModelProto model;
  if (!model.ParseFromString(bytes)) model.Clear();
  compile_or_refuse(scratch_file("model.onnx", bytes), options_for(model));
  return 0;
}

// Most changes of bytes end in protobuf's parser, so most mutations are of the messages.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  onnx::ModelProto model;
  if (seed % 8 != 0 && model.ParseFromArray(data, static_cast<int>(size))) {
    pipit::test::ModelMutator(model, seed).mutate();
    const size_t new_size = model.ByteSizeLong();
    if (new_size <= max_size && model.SerializeToArray(data, static_cast<int>(new_size)))
      return new_size;
  }
  return LLVMFuzzerMutate(data, size, max_size);
}
// NOLINTEND(readability-identifier-naming)
