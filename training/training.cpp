#include "pipit/training.h"

#include <cmath>

#include "runtime/instance.h"
#include "runtime/model.h"
#include "schema/file_header.h"

namespace pipit {
namespace {

/// The last inputs and the outputs of a training program.
enum Port { classes_input = 1, rate_input = 2, loss_output = 0, scores_output = 1 };

Tensor port_of(const pipit_instance& instance, const fb::Port* port) {
  return decode_tensor(*instance.selected->description, port->tensor(), instance.regions);
}

/// The loader leaves these checks to the programs that train.
pipit_status check_program(const pipit_model* model, const pipit_instance_options* options,
                           pipit_error* error) {
  if (model == nullptr || model->bytes == nullptr || options == nullptr ||
      options->context == nullptr)
    return PIPIT_OK;
  if (options->context->device() != Device::cpu)
    return fail(error, PIPIT_UNSUPPORTED, "training runs on the CPU only");
  const auto& programs = *description_of(*model).programs();
  const fb::Program& program = **programs.rbegin();
  if (program.device() != Device::training) return PIPIT_OK;

  const auto holds = [&](const fb::Port* port, DataType type) {
    const Tensor tensor = decode_tensor(program, port->tensor());
    return tensor.type == type && tensor.rank > 0 && tensor.elements() > 0;
  };
  const auto &inputs = *program.inputs(), &outputs = *program.outputs();
  const bool is_valid =
      programs.size() > 1 && program.parameters() != nullptr && inputs.size() == 3 &&
      outputs.size() == 2 && holds(inputs[classes_input], DataType::i32) &&
      holds(inputs[rate_input], DataType::f32) && holds(outputs[loss_output], DataType::f32) &&
      holds(outputs[scores_output], DataType::f32);
  return is_valid ? PIPIT_OK
                  : fail(error, PIPIT_INVALID_MODEL, "the training program is malformed");
}

pipit_status check_instance(const pipit_instance* instance, pipit_error* error) {
  if (instance != nullptr && instance->selected->description->device() == Device::training)
    return PIPIT_OK;
  return fail(error, PIPIT_INVALID_ARGUMENT, "this needs an instance from pipit_training_create");
}

std::span<std::byte> state_of(const pipit_instance& instance, const fb::Parameter& parameter) {
  return {instance.regions[Storage::state] + parameter.state_offset(),
          static_cast<size_t>(parameter.bytes())};
}

bool is_finite(std::span<const std::byte> bytes) {
  return std::ranges::all_of(
      std::span(reinterpret_cast<const float*>(bytes.data()), bytes.size() / sizeof(float)),
      [](float value) { return std::isfinite(value); });
}

}  // namespace
}  // namespace pipit

using namespace pipit;

pipit_status pipit_training_measure(const pipit_model* model, const pipit_instance_options* options,
                                    pipit_memory* memory, pipit_error* error) {
  PIPIT_TRY(check_program(model, options, error));
  return measure_instance(model, options, true, memory, error);
}

pipit_status pipit_training_create(const pipit_model* model, const pipit_instance_options* options,
                                   void* block, size_t block_bytes, pipit_instance** instance,
                                   pipit_error* error) {
  if (instance != nullptr) *instance = nullptr;
  PIPIT_TRY(check_program(model, options, error));
  PIPIT_TRY(create_instance(model, options, true, block, block_bytes, instance, error));
  for (const fb::Parameter* parameter : *(*instance)->selected->description->parameters()) {
    const std::span state = state_of(**instance, *parameter);
    std::copy_n(constants_of(*model).data() + parameter->constant_offset(), state.size(),
                state.data());
  }
  return PIPIT_OK;
}

pipit_status pipit_training_step(pipit_instance* instance, const int32_t* classes, size_t count,
                                 float learning_rate, float* loss, pipit_error* error) {
  PIPIT_TRY(check_instance(instance, error));
  const fb::Program& program = *instance->selected->description;
  const auto input = [&](Port index) { return port_of(*instance, program.inputs()->Get(index)); };
  const auto output = [&](Port index) { return port_of(*instance, program.outputs()->Get(index)); };
  const Tensor batch = input(classes_input), scores = output(scores_output);
  if (classes == nullptr || std::cmp_not_equal(count, batch.elements()) ||
      !std::isfinite(learning_rate))
    return fail(error, PIPIT_INVALID_ARGUMENT, "give a finite rate, and a class for each of the ",
                batch.elements(), " pictures");
  for (const int32_t index : std::span(classes, count)) {
    if (index < 0 || index >= scores.shape[scores.rank - 1])
      return fail(error, PIPIT_INVALID_INPUT, "there is no class ", index, "; the model has ",
                  scores.shape[scores.rank - 1]);
  }
  std::copy_n(classes, count, reinterpret_cast<int32_t*>(batch.data));
  *reinterpret_cast<float*>(input(rate_input).data) = learning_rate;
  PIPIT_TRY(pipit_run(instance, error));
  const float mean = *reinterpret_cast<const float*>(output(loss_output).data);
  if (loss != nullptr) *loss = mean;
  return std::isfinite(mean)
             ? PIPIT_OK
             : fail(error, PIPIT_INVALID_INPUT,
                    "the loss is not finite; start again with a lower learning rate");
}

pipit_status pipit_training_save(const pipit_instance* instance, const pipit_model* model,
                                 void* buffer, size_t capacity, size_t* size, pipit_error* error) {
  PIPIT_TRY(check_instance(instance, error));
  if (model == nullptr || model->bytes == nullptr || &description_of(*model) != instance->model ||
      size == nullptr || buffer == nullptr ||
      reinterpret_cast<uintptr_t>(buffer) % PIPIT_MODEL_ALIGNMENT != 0 || buffer == model->bytes)
    return fail(error, PIPIT_INVALID_ARGUMENT,
                "give the instance's model, and another buffer that is aligned to ",
                PIPIT_MODEL_ALIGNMENT);
  const FileHeader header = header_of(model->bytes);
  if (capacity < header.file_bytes)
    return fail(error, PIPIT_OUT_OF_MEMORY, "the model takes ", header.file_bytes, " bytes");
  const auto& parameters = *instance->selected->description->parameters();
  for (const fb::Parameter* parameter : parameters) {
    if (!is_finite(state_of(*instance, *parameter)))
      return fail(error, PIPIT_INVALID_INPUT,
                  "the weights are not finite; start again with a lower learning rate");
  }

  const std::span file(static_cast<std::byte*>(buffer), *size = header.file_bytes);
  std::copy_n(static_cast<const std::byte*>(model->bytes), file.size(), file.data());
  for (const fb::Parameter* parameter : parameters)
    std::ranges::copy(state_of(*instance, *parameter),
                      file.data() + header.constants_offset + parameter->constant_offset());
  // A vector starts with its length, and the training program is the last.
  const auto* const programs = instance->model->programs();
  flatbuffers::WriteScalar(&file[reinterpret_cast<const std::byte*>(programs) -
                                 static_cast<const std::byte*>(model->bytes)],
                           programs->size() - 1);
  seal(file);
  return PIPIT_OK;
}
