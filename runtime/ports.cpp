// An instance's inputs and outputs, and the choice among their compiled shapes.

#include "runtime/error.h"
#include "runtime/instance.h"

namespace pipit {
namespace {

static_assert(PIPIT_MAX_RANK == max_rank && PIPIT_BLOCK_ALIGNMENT == memory_alignment);
static_assert(PIPIT_BOOL == static_cast<int>(DataType::MAX), "pipit_type mirrors DataType");

using Ports = flatbuffers::Vector<flatbuffers::Offset<fb::Port>>;

/// The inputs or the outputs.
struct Side {
  const char* noun;
  const Ports* (fb::Program::*list)() const;

  const Ports* of(const pipit_instance* instance) const {
    return instance == nullptr ? nullptr : (instance->selected->description->*list)();
  }
};

constexpr Side inputs{"input", &fb::Program::inputs};
constexpr Side outputs{"output", &fb::Program::outputs};

pipit_shape shape_of(const Tensor& tensor) {
  pipit_shape shape{.rank = tensor.rank};
  std::copy(tensor.shape.begin(), tensor.shape.end(), shape.dims);
  return shape;
}

pipit_status get_port(const pipit_instance* instance, const Side& side, size_t index,
                      pipit_tensor* result, pipit_error* error) {
  if (instance == nullptr || result == nullptr) {
    return fail(error, PIPIT_INVALID_ARGUMENT, "the instance or the tensor is null");
  }
  const Ports& ports = *side.of(instance);
  if (index >= ports.size()) {
    return fail(error, PIPIT_INVALID_ARGUMENT, "there is no ", side.noun, " ", index,
                "; the model has ", ports.size());
  }
  const fb::Port& port = *ports.Get(static_cast<uint32_t>(index));
  const Tensor tensor =
      decode_tensor(*instance->selected->description, port.tensor(), instance->regions);
  *result = {.name = port.name()->c_str(),
             .type = static_cast<pipit_type>(tensor.type),
             .shape = shape_of(tensor),
             .data = instance->executor != nullptr
                         ? instance->executor->host_ports() + tensor.offset
                         : tensor.data,
             .device_data = tensor.data,
             .bytes = static_cast<size_t>(tensor.elements()) * element_bytes(tensor.type)};
  if (const fb::Quantization* quantization = port.quantization()) {
    result->scale = quantization->scale();
    result->zero_point = quantization->zero_point();
  }
  return PIPIT_OK;
}

pipit_status find_port(const pipit_instance* instance, const Side& side, const char* name,
                       pipit_tensor* result, pipit_error* error) {
  if (instance == nullptr || name == nullptr) {
    return fail(error, PIPIT_INVALID_ARGUMENT, "the instance or the name is null");
  }
  const Ports& ports = *side.of(instance);
  for (uint32_t index = 0; index < ports.size(); ++index) {
    if (ports.Get(index)->name()->string_view() == name) {
      return get_port(instance, side, index, result, error);
    }
  }
  fail(error, PIPIT_INVALID_ARGUMENT, "there is no ", side.noun, " \"", name, "\"; the model has");
  for (const fb::Port* port : ports) Message(error) << " \"" << port->name()->c_str() << "\"";
  return PIPIT_INVALID_ARGUMENT;
}

Tensor input_of(const fb::Program& program, size_t index) {
  return decode_tensor(program, program.inputs()->Get(static_cast<uint32_t>(index))->tensor());
}

/// The size of the program's inputs if they hold `shapes`, or else -1.
int64_t size_if_holds(const fb::Program& program, std::span<const pipit_shape> shapes) {
  int64_t size = 0;
  for (size_t index = 0; index < shapes.size(); ++index) {
    const Tensor input = input_of(program, index);
    if (input.rank != shapes[index].rank) return -1;
    for (int axis = 0; axis < input.rank; ++axis) {
      if (shapes[index].dims[axis] < 0 || shapes[index].dims[axis] > input.shape[axis]) return -1;
    }
    size += input.elements();
  }
  return size;
}

}  // namespace
}  // namespace pipit

using namespace pipit;

size_t pipit_input_count(const pipit_instance* instance) { return size_of(inputs.of(instance)); }

size_t pipit_output_count(const pipit_instance* instance) { return size_of(outputs.of(instance)); }

pipit_status pipit_input(const pipit_instance* instance, size_t index, pipit_tensor* tensor,
                         pipit_error* error) {
  return get_port(instance, inputs, index, tensor, error);
}

pipit_status pipit_output(const pipit_instance* instance, size_t index, pipit_tensor* tensor,
                          pipit_error* error) {
  return get_port(instance, outputs, index, tensor, error);
}

pipit_status pipit_find_input(const pipit_instance* instance, const char* name,
                              pipit_tensor* tensor, pipit_error* error) {
  return find_port(instance, inputs, name, tensor, error);
}

pipit_status pipit_find_output(const pipit_instance* instance, const char* name,
                               pipit_tensor* tensor, pipit_error* error) {
  return find_port(instance, outputs, name, tensor, error);
}

pipit_status pipit_select_shapes(pipit_instance* instance, const pipit_shape* shapes, size_t count,
                                 pipit_error* error) {
  if (instance == nullptr || (shapes == nullptr && count > 0) ||
      count != pipit_input_count(instance)) {
    return fail(error, PIPIT_INVALID_ARGUMENT, "give an instance and one shape for each of its ",
                pipit_input_count(instance), " inputs");
  }
  const BoundProgram* best = nullptr;
  int64_t best_size = 0;
  for (const BoundProgram& program : instance->programs) {
    if (program.description == nullptr) continue;
    const int64_t size = size_if_holds(*program.description, {shapes, count});
    if (size >= 0 && (best == nullptr || size < best_size)) {
      best = &program;
      best_size = size;
    }
  }
  if (best != nullptr) {
    instance->selected = best;
    return PIPIT_OK;
  }
  fail(error, PIPIT_INVALID_ARGUMENT, "no compiled set of shapes holds");
  for (const pipit_shape& shape : std::span(shapes, count)) Message(error) << " " << shape;
  return PIPIT_INVALID_ARGUMENT;
}
