#include "apps/compiler/write.h"

#include <ranges>
#include <unordered_map>

#include "schema/file_header.h"

namespace pipit::compiler {
namespace {

using flatbuffers::Offset;

/// The constants section. It refers to the schedules' buffers, which must outlive it.
class ConstantPool {
 public:
  uint64_t add(std::span<const std::byte> bytes) {
    // Hashing the contents is the slow part, and most constants come once for each device.
    const auto [seen, is_unseen] = by_address_.try_emplace({bytes.data(), bytes.size()});
    if (!is_unseen) return seen->second;
    const auto [entry, is_new] =
        offsets_.try_emplace({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, size_);
    if (is_new) size_ += align_up(bytes.size());
    return seen->second = entry->second;
  }

  /// Training will change it, so it is shared by address and never for its contents.
  uint64_t add_parameter(std::span<const std::byte> bytes) {
    const auto [entry, is_new] = by_address_.try_emplace({bytes.data(), bytes.size()}, size_);
    if (is_new) size_ += align_up(bytes.size());
    return entry->second;
  }

  uint64_t size() const { return size_; }

  void copy_to(std::byte* section) const {
    for (const auto& [bytes, offset] : by_address_)
      std::copy_n(bytes.first, bytes.second, section + offset);
  }

 private:
  std::unordered_map<std::string_view, uint64_t> offsets_;
  std::map<std::pair<const std::byte*, size_t>, uint64_t> by_address_;
  uint64_t size_ = 0;
};

/// For each device and constant, the latest program and step that had it as weights.
using WeightReaders = std::map<std::pair<Device, uint64_t>, std::pair<int, int>>;

fb::Activation encode(const Activation& activation) {
  return {activation.function, activation.alpha, activation.beta};
}

template <class T>
const std::vector<T>* unless_empty(const std::vector<T>& items) {
  return items.empty() ? nullptr : &items;
}

// Arguments that write to the builder get statements of their own: the order in which a call's
// arguments are evaluated differs between compilers, and the file must not.
class ProgramWriter {
 public:
  ProgramWriter(flatbuffers::FlatBufferBuilder& builder, const Schedule& schedule)
      : builder_(builder), schedule_(schedule), indices_(schedule.tensors.size(), -1) {}

  std::vector<Offset<fb::Port>> ports(const std::vector<ScheduledPort>& list) {
    std::vector<Offset<fb::Port>> result;
    for (const auto& [name, id, quantization] : list) {
      const int index = tensor(id);
      const fb::Quantization scale =
          quantization ? fb::Quantization(quantization->scale, quantization->zero_point)
                       : fb::Quantization();
      result.push_back(
          fb::CreatePortDirect(builder_, name.c_str(), index, quantization ? &scale : nullptr));
    }
    return result;
  }

  Offset<fb::Program> program(int index, WeightReaders& readers, ConstantPool& pool) {
    const auto inputs = ports(schedule_.inputs), outputs = ports(schedule_.outputs);
    std::vector<Offset<fb::Step>> steps;
    for (const ScheduledStep& entry : schedule_.steps) {
      std::pair twin{-1, -1};
      if (has_weights(entry.op) && schedule_.buffer_of(entry.inputs[1]).role == Role::constant) {
        const std::pair key{schedule_.device, schedule_.buffer_of(entry.inputs[1]).offset};
        twin = std::exchange(readers.try_emplace(key, twin).first->second,
                             {index, static_cast<int>(steps.size())});
      }
      steps.push_back(step(entry, twin));
    }
    std::vector<fb::Group> groups;
    for (const auto [first, last] : schedule_.groups) groups.emplace_back(first, last - first + 1);
    std::vector<fb::Parameter> parameters;
    for (const Constant& parameter : schedule_.parameters) {
      parameters.emplace_back(
          schedule_.buffer_of(schedule_.states[parameters.size()].tensor).offset,
          pool.add_parameter(parameter.bytes()), parameter.bytes().size());
    }
    return fb::CreateProgramDirect(
        builder_, schedule_.device, &tensors_, &steps, unless_empty(groups), &inputs, &outputs,
        schedule_.arena_bytes, schedule_.live_bytes, schedule_.port_bytes, constant_bytes_,
        unless_empty(parameters), parameters.empty() ? 0 : schedule_.state_bytes);
  }

 private:
  /// The index in the file of a tensor of the schedule, which is written on first use.
  int tensor(int id) {
    if (id < 0 || indices_[id] >= 0) return id < 0 ? -1 : indices_[id];
    const Buffer& buffer = schedule_.buffer_of(id);
    const Tensor view = schedule_.tensors[id].layout.as_tensor(buffer.type);
    const Grid grid = schedule_.tensors[id].grid;
    const std::vector shape(view.shape.begin(), view.shape.begin() + view.rank);
    const std::vector strides(view.strides.begin(), view.strides.begin() + view.rank);
    if (buffer.role == Role::constant)
      constant_bytes_ = std::max(constant_bytes_, buffer.offset + buffer.bytes());
    tensors_.push_back(fb::CreateTensorDirect(builder_, view.type, schedule_.storage_of(buffer),
                                              buffer.offset + view.offset, &shape, &strides,
                                              grid.scale, static_cast<uint8_t>(grid.zero_point)));
    return indices_[id] = static_cast<int>(tensors_.size()) - 1;
  }

  std::vector<int> tensors(std::vector<int> ids) {
    for (int& id : ids) id = tensor(id);
    return ids;
  }

  Offset<fb::Step> step(const ScheduledStep& entry, std::pair<int, int> twin) {
    const Attributes& a = entry.attributes;
    std::vector<int> inputs = tensors(entry.inputs), int8_inputs;
    const auto outputs = tensors(entry.outputs);
    // In a field of their own, which older firmware passes over.
    if (entry.op == Op::convolution && inputs.size() == Int8Form::end) {
      int8_inputs.assign(inputs.begin() + Int8Form::weights, inputs.end());
      inputs.resize(Int8Form::weights);
    }
    const fb::Quantization grid(entry.input_grid.scale, entry.input_grid.zero_point);
    const int result = tensor(entry.result);
    std::vector<Offset<fb::Stage>> epilogue;
    for (const auto& stage : entry.epilogue) {
      const fb::Activation activation = encode(stage);
      epilogue.push_back(
          fb::CreateStage(builder_, &activation, tensor(stage.operand), stage.swapped));
    }
    std::vector<fb::WindowAxis> window;
    for (const WindowAxis& w : a.window)
      window.emplace_back(w.size, w.stride, w.dilation, w.pad_begin, w.pad_end);
    std::vector<fb::Activation> activations;
    std::ranges::transform(a.activations, std::back_inserter(activations), encode);
    std::vector<Offset<flatbuffers::String>> nodes;
    for (const std::string& source : entry.sources)
      nodes.push_back(builder_.CreateSharedString(source));
    return fb::CreateStepDirect(
        builder_, entry.op, &inputs, &outputs, unless_empty(epilogue), unless_empty(window),
        a.groups, a.axis, a.axes, a.reduction, a.count_padding, a.epsilon, a.interpolation,
        a.border, a.align_corners, unless_empty(activations), a.gate_limit, a.reset_after_product,
        unless_empty(nodes), result < 0 ? nullptr : entry.result_name.c_str(), result, twin.first,
        twin.second, a.may_use_bf16, unless_empty(int8_inputs),
        int8_inputs.empty() ? nullptr : &grid);
  }

  flatbuffers::FlatBufferBuilder& builder_;
  const Schedule& schedule_;
  std::vector<int> indices_;
  uint64_t constant_bytes_ = 0;
  std::vector<Offset<fb::Tensor>> tensors_;
};

void describe_model(flatbuffers::FlatBufferBuilder& builder, const std::vector<Schedule>& schedules,
                    const Options& options, ConstantPool& pool) {
  uint64_t state_bytes = 0;
  std::vector<Offset<fb::Program>> programs;
  std::vector<Offset<fb::Port>> states, fixed_inputs;
  WeightReaders readers;
  for (const Schedule& schedule : schedules) {
    ProgramWriter writer(builder, schedule);
    if (programs.empty()) {
      states = writer.ports(schedule.states);
      fixed_inputs = writer.ports(schedule.fixed_inputs);
    }
    programs.push_back(writer.program(static_cast<int>(programs.size()), readers, pool));
    if (schedule.device != Device::training)
      state_bytes = std::max(state_bytes, schedule.state_bytes);
  }
  std::vector<Offset<flatbuffers::String>> labels;
  for (const std::string& label : options.labels) labels.push_back(builder.CreateString(label));

  Offset<fb::ImageRecipe> recipe;
  const VisionOptions vision =
      options.vision.value_or(VisionOptions{.score_threshold = 0, .overlap_threshold = 0});
  if (options.vision) {
    recipe = fb::CreateImageRecipeDirect(builder, &vision.mean, &vision.std, vision.fit,
                                         vision.crop_fraction, vision.anchor, vision.fill,
                                         vision.antialias, vision.bgr);
  }
  const fb::Head head = encode(vision.head.value_or(vision::Head{}));
  fb::FinishModelBuffer(
      builder,
      fb::CreateModelDirect(builder, &programs, state_bytes,
                            // New classes get their names through this field, so it must be there.
                            options.training ? &labels : unless_empty(labels), recipe,
                            unless_empty(states), unless_empty(fixed_inputs), vision.decoder,
                            vision.score_threshold, vision.overlap_threshold,
                            options.version.empty() ? nullptr : options.version.c_str(),
                            vision.head ? &head : nullptr));
}

/// So that older firmware goes on reading the models that it can run.
uint32_t oldest_version_for(const std::vector<Schedule>& schedules, const Options& options) {
  if (options.vision && !options.vision->has_usual_head) return 3;
  for (const Schedule& schedule : schedules) {
    if (schedule.device == Device::training) return 2;
    for (const ScheduledStep& step : schedule.steps) {
      const auto is_quantized = [&](int tensor) {
        return static_cast<bool>(schedule.tensors[tensor].grid);
      };
      const auto rounds = [](const Activation& stage) {
        return stage.function == Function::quantize;
      };
      if (std::ranges::any_of(step.tensors(), is_quantized) ||
          std::ranges::any_of(step.epilogue, rounds) ||
          (step.op == Op::convolution && schedule.buffer_of(step.inputs[0]).type == DataType::i32))
        return 2;
    }
  }
  return 1;
}

std::vector<std::byte> assemble_file(std::span<const std::byte> description,
                                     const ConstantPool& pool, uint32_t version) {
  constexpr size_t shared = offsetof(FileHeader, version), gap = sizeof(FileHeader) - shared;
  FileHeader header{.version = version};
  std::memcpy(&header, description.data(), shared);
  header.root_offset += gap;
  header.constants_offset = align_up(description.size() + gap);
  header.file_bytes = header.constants_offset + pool.size();

  std::vector<std::byte> file(header.file_bytes);
  std::ranges::copy(description.subspan(shared), file.data() + sizeof header);
  pool.copy_to(file.data() + header.constants_offset);
  std::memcpy(file.data(), &header, sizeof header);
  seal(file);
  return file;
}

}  // namespace

std::vector<std::byte> write_model(std::vector<Schedule> schedules, const Options& options) {
  ConstantPool pool;
  for (const Constant& parameter : schedules.back().parameters)
    pool.add_parameter(parameter.bytes());
  // A GPU's programs come last, and their constants first: it copies those alone.
  for (Schedule& schedule : std::views::reverse(schedules)) {
    const auto store = [&](int tensor) {
      Buffer& buffer = schedule.buffers[schedule.tensors[tensor].buffer];
      if (buffer.role == Role::constant) buffer.offset = pool.add(buffer.contents.bytes());
    };
    for (const ScheduledStep& step : schedule.steps) std::ranges::for_each(step.operands(), store);
    if (&schedule == schedules.data())
      std::ranges::for_each(schedule.fixed_inputs, store, &ScheduledPort::tensor);
  }
  flatbuffers::FlatBufferBuilder builder;
  describe_model(builder, schedules, options, pool);
  return assemble_file(std::as_bytes(std::span(builder.GetBufferPointer(), builder.GetSize())),
                       pool, oldest_version_for(schedules, options));
}

}  // namespace pipit::compiler
