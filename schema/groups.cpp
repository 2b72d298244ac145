#include "schema/groups.h"

namespace pipit {
namespace {

uint64_t reach_in_arena(const Tensor& tensor) {
  return tensor.storage == Storage::arena ? reach_of(tensor) : 0;
}

}  // namespace

uint64_t reach_of(const Tensor& tensor) {
  if (tensor.elements() == 0) return tensor.offset;
  uint64_t highest = 0;
  for (int axis = 0; axis < tensor.rank; ++axis)
    highest +=
        static_cast<uint64_t>(tensor.shape[axis] - 1) * std::max<int32_t>(tensor.strides[axis], 0);
  return tensor.offset + (highest + 1) * element_bytes(tensor.type);
}

uint64_t reach_of_ports(const fb::Program& program) {
  uint64_t reach = 0;
  for (const auto* ports : {program.inputs(), program.outputs()}) {
    for (const fb::Port* port : *ports)
      reach = std::max(reach, reach_in_arena(decode_tensor(program, port->tensor())));
  }
  return reach;
}

uint64_t reach_of_step(const fb::Program& program, int index, bool reads_strip, bool writes_strip) {
  const Step step = decode_step(program, *program.steps()->Get(index));
  uint64_t reach = 0;
  for_each_tensor(step, [&](const Tensor& tensor) {
    const bool is_in_strip = (reads_strip && &tensor == step.inputs.begin()) ||
                             (writes_strip && &tensor == &step.output());
    if (!is_in_strip) reach = std::max(reach, reach_in_arena(tensor));
  });
  return reach;
}

}  // namespace pipit
