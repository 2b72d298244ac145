#include "apps/train/last_layer.h"

#include "apps/cli/failure.h"
#include "schema/decode.h"
#include "schema/file_header.h"

namespace pipit::train {
namespace {

using cli::fail;

/// The file is ours to change, though FlatBuffers' accessors are const.
template <class T>
void overwrite(const T* place, T value) {
  *const_cast<T*>(place) = value;
}

int64_t class_count(const fb::Program& program) {
  return decode_tensor(program, program.outputs()->Get(0)->tensor()).elements();
}

/// Makes the steps from the one with `weights` on compute only the first `count` classes.
void narrow(const fb::Program& program, const fb::Parameter& weights, const fb::Parameter& bias,
            int32_t count) {
  const int64_t old_count = class_count(program);
  const auto narrow_axis = [&](int tensor, int axis) {
    overwrite(program.tensors()->Get(tensor)->shape()->data() + axis, count);
  };
  const auto narrow_scores = [&](int index) {
    const Tensor tensor = decode_tensor(program, index);
    if (tensor.elements() == old_count)
      narrow_axis(index,
                  static_cast<int>(std::ranges::max_element(tensor.shape) - tensor.shape.begin()));
  };
  const auto is_at = [](const Tensor& tensor, const fb::Parameter& parameter) {
    return tensor.storage == Storage::constant && tensor.offset == parameter.constant_offset();
  };
  bool has_found = false, suits = true;
  for (const fb::Step* entry : *program.steps()) {
    const Step step = decode_step(program, *entry);
    if (has_found) {
      suits &= step.op == Op::softmax || step.op == Op::log_softmax || step.op == Op::copy;
      narrow_scores(entry->inputs()->Get(0));
    } else if (has_weights(step.op) && is_at(step.inputs[1], weights)) {
      has_found = true;
      suits &= step.output().elements() == old_count && step.groups == 1 &&
               step.epilogue.size() == 1 && is_at(step.epilogue[0].operand, bias);
      if (!suits) break;
      narrow_axis(entry->inputs()->Get(1), step.op == Op::matmul ? step.output().rank - 1 : 0);
      narrow_scores(entry->epilogue()->Get(0)->operand());
    } else {
      continue;
    }
    narrow_scores(entry->outputs()->Get(0));
    if (entry->result_name() != nullptr) narrow_scores(entry->result());
  }
  if (!has_found || !suits)
    fail("the last layer cannot be replaced, since more than a softmax follows it");
  narrow_scores(program.outputs()->Get(0)->tensor());
}

/// Offsets only point forward, so the new labels go at the end of the description.
void set_labels(std::vector<std::byte>& file, const std::vector<std::string>& names) {
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(builder.CreateVectorOfStrings(names));
  std::vector<std::byte> added(align_up(builder.GetSize()));
  std::memcpy(added.data(), builder.GetBufferPointer(), builder.GetSize());

  FileHeader header = header_of(file.data());
  const uint8_t* const field =
      flatbuffers::GetRoot<flatbuffers::Table>(file.data())->GetAddressOf(fb::Model::VT_LABELS);
  if (field == nullptr) fail("the model has no place for labels");
  const auto place = static_cast<uint64_t>(reinterpret_cast<const std::byte*>(field) - file.data());
  flatbuffers::WriteScalar(&file[place],
                           static_cast<uint32_t>(header.constants_offset - place +
                                                 flatbuffers::ReadScalar<uint32_t>(added.data())));
  file.resize(header.file_bytes);
  file.insert(file.begin() + static_cast<ptrdiff_t>(header.constants_offset), added.begin(),
              added.end());
  header.constants_offset += added.size();
  header.file_bytes = file.size();
  std::memcpy(file.data(), &header, sizeof header);
}

}  // namespace

std::vector<std::byte> with_new_classes(std::vector<std::byte> file,
                                        const std::vector<std::string>& names) {
  const auto& programs = *fb::GetModel(file.data())->programs();
  const auto& parameters = *programs.rbegin()->parameters();
  const int64_t room = class_count(*programs[0]);
  if (std::ssize(names) > room)
    fail("the last layer has room for {} classes, and the data has {}", room, names.size());
  if (parameters.size() < 2) fail("the last layer cannot be replaced, since it has no bias");
  const fb::Parameter weights = *parameters[parameters.size() - 2], bias = **parameters.rbegin();
  for (uint32_t index = 0; index + 1 < programs.size(); ++index)
    narrow(*programs[index], weights, bias, static_cast<int32_t>(names.size()));

  std::byte* const constants = file.data() + header_of(file.data()).constants_offset;
  std::fill_n(constants + weights.constant_offset(), weights.bytes(), std::byte{0});
  // So low that these classes get no probability, and with it no gradient.
  constexpr float shut_off = -1e4F;
  for (size_t index = 0; index < bias.bytes() / sizeof(float); ++index)
    flatbuffers::WriteScalar(constants + bias.constant_offset() + index * sizeof(float),
                             index < names.size() ? 0 : shut_off);
  set_labels(file, names);
  seal(file);
  return file;
}

}  // namespace pipit::train
