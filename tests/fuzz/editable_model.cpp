#include "tests/fuzz/editable_model.h"

#include "schema/decode.h"
#include "schema/file_header.h"

namespace pipit::test {
namespace {

using flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;

template <class T>
std::vector<T> structs_of(const flatbuffers::Vector<const T*>* list) {
  std::vector<T> items(size_of(list));
  if (!items.empty()) std::memcpy(items.data(), list->Data(), sizeof(T) * items.size());
  return items;
}

std::vector<EditablePort> read_ports(const fb::Program& program,
                                     const flatbuffers::Vector<Offset<fb::Port>>& ports) {
  std::vector<EditablePort> result;
  for (const fb::Port* port : ports) {
    result.push_back(
        {port->name()->str(), decode_tensor(program, port->tensor()),
         port->quantization() != nullptr ? *port->quantization() : fb::Quantization()});
  }
  return result;
}

EditableProgram read_program(const fb::Program& program) {
  EditableProgram result{.device = program.device(),
                         .groups = structs_of(program.groups()),
                         .inputs = read_ports(program, *program.inputs()),
                         .outputs = read_ports(program, *program.outputs()),
                         .parameters = structs_of(program.parameters()),
                         .arena_bytes = program.arena_bytes(),
                         .port_bytes = program.port_bytes(),
                         .trained_bytes = program.trained_bytes()};
  for (const fb::Step* step : *program.steps())
    result.steps.push_back({decode_step(program, *step), step->twin_program(), step->twin_step()});
  return result;
}

class ProgramWriter {
 public:
  explicit ProgramWriter(FlatBufferBuilder& builder) : builder_(builder) {}

  Offset<fb::Program> write(const EditableProgram& program, uint64_t constant_bytes) {
    std::vector<Offset<fb::Step>> steps;
    steps.reserve(program.steps.size());
    for (const EditableStep& step : program.steps) steps.push_back(write(step));
    const auto inputs = write(program.inputs), outputs = write(program.outputs);
    return fb::CreateProgramDirect(builder_, program.device, &tensors_, &steps, &program.groups,
                                   &inputs, &outputs, program.arena_bytes, 0, program.port_bytes,
                                   constant_bytes, &program.parameters, program.trained_bytes);
  }

 private:
  int32_t add(const Tensor& tensor) {
    const auto shape = builder_.CreateVector(tensor.shape.data(), tensor.rank),
               strides = builder_.CreateVector(tensor.strides.data(), tensor.rank);
    tensors_.push_back(fb::CreateTensor(builder_, tensor.type, tensor.storage, tensor.offset, shape,
                                        strides, tensor.grid.scale, tensor.grid.zero_point));
    return static_cast<int32_t>(tensors_.size()) - 1;
  }

  std::vector<Offset<fb::Port>> write(const std::vector<EditablePort>& ports) {
    std::vector<Offset<fb::Port>> result;
    result.reserve(ports.size());
    for (const EditablePort& port : ports) {
      result.push_back(
          fb::CreatePortDirect(builder_, port.name.c_str(), add(port.tensor), &port.quantization));
    }
    return result;
  }

  Offset<fb::Step> write(const EditableStep& step) {
    std::vector<int32_t> inputs, outputs;
    std::vector<Offset<fb::Stage>> epilogue;
    std::vector<fb::WindowAxis> window;
    std::vector<fb::Activation> activations;
    for (const Tensor& tensor : step.inputs) inputs.push_back(add(tensor));
    for (const Tensor& tensor : step.outputs) outputs.push_back(add(tensor));
    for (const Stage& stage : step.epilogue) {
      const fb::Activation activation(stage.function, stage.alpha, stage.beta);
      epilogue.push_back(fb::CreateStage(builder_, &activation,
                                         takes_operand(stage.function) ? add(stage.operand) : -1,
                                         stage.swapped));
    }
    for (const WindowAxis& axis : step.window)
      window.emplace_back(axis.size, axis.stride, axis.dilation, axis.pad_begin, axis.pad_end);
    for (const Activation& own : step.activations)
      activations.emplace_back(own.function, own.alpha, own.beta);
    return fb::CreateStepDirect(
        builder_, step.op, &inputs, &outputs, &epilogue, &window, step.groups, step.axis, step.axes,
        step.reduction, step.count_padding, step.epsilon, step.interpolation, step.border,
        step.align_corners, &activations, step.gate_limit, step.reset_after_product, nullptr,
        nullptr, -1, step.twin_program, step.twin_step, step.may_use_bf16);
  }

  FlatBufferBuilder& builder_;
  std::vector<Offset<fb::Tensor>> tensors_;
};

}  // namespace

std::vector<std::byte> file_of(const FlatBufferBuilder& builder,
                               std::span<const std::byte> constants) {
  const auto description = std::as_bytes(std::span(builder.GetBufferPointer(), builder.GetSize()));
  constexpr size_t shared = offsetof(FileHeader, version), gap = sizeof(FileHeader) - shared;
  FileHeader header{.version = format_version};
  std::memcpy(&header, description.data(), shared);
  header.root_offset += gap;
  header.constants_offset = align_up(description.size() + gap);
  header.file_bytes = header.constants_offset + constants.size();
  std::vector<std::byte> file(header.file_bytes);
  std::memcpy(file.data(), &header, sizeof header);
  std::copy(description.begin() + shared, description.end(), file.data() + sizeof header);
  std::copy(constants.begin(), constants.end(), file.data() + header.constants_offset);
  seal(file);
  return file;
}

EditableModel::EditableModel(std::span<const std::byte> file) {
  const FileHeader header = header_of(file.data());
  constants.assign(file.data() + header.constants_offset, file.data() + header.file_bytes);
  const fb::Model& model = *fb::GetModel(file.data());
  for (const fb::Program* program : *model.programs()) programs.push_back(read_program(*program));
  state_bytes = model.state_bytes();
  for (int index = 0; index < size_of(model.labels()); ++index)
    labels.push_back(model.labels()->Get(index)->str());
  if (const fb::ImageRecipe* const own = model.image_recipe()) {
    recipe = {{own->mean()->begin(), own->mean()->end()},
              {own->std()->begin(), own->std()->end()},
              own->fit(),
              own->crop_fraction(),
              own->anchor(),
              own->fill(),
              own->antialias(),
              own->bgr()};
  }
  decoder = model.decoder();
  if (model.head() != nullptr) head = *model.head();
  score_threshold = model.score_threshold();
  overlap_threshold = model.overlap_threshold();
}

std::vector<std::byte> EditableModel::file() const {
  FlatBufferBuilder builder;
  std::vector<Offset<fb::Program>> written;
  written.reserve(programs.size());
  for (const EditableProgram& program : programs)
    written.push_back(ProgramWriter(builder).write(program, constants.size()));
  const auto image_recipe =
      recipe ? fb::CreateImageRecipeDirect(builder, &recipe->mean, &recipe->std, recipe->fit,
                                           recipe->crop_fraction, recipe->anchor, recipe->fill,
                                           recipe->antialias, recipe->bgr)
             : 0;
  const auto program_list = builder.CreateVector(written);
  const auto label_list = builder.CreateVectorOfStrings(labels);
  fb::FinishModelBuffer(builder, fb::CreateModel(builder, program_list, state_bytes, label_list,
                                                 image_recipe, 0, 0, decoder, score_threshold,
                                                 overlap_threshold, 0, head ? &*head : nullptr));
  return file_of(builder, constants);
}

}  // namespace pipit::test
