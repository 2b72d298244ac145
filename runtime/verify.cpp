#include "runtime/verify.h"

#include "runtime/error.h"
#include "runtime/model.h"
#include "schema/step_rules.h"

namespace pipit {
namespace {

// Low enough that the bytes of the bound steps cannot overflow where `size_t` has 32 bits. A
// program counts as a step.
constexpr int64_t max_steps = 1 << 18;

using Ports = flatbuffers::Vector<flatbuffers::Offset<fb::Port>>;

// By value, so that texts of every length share one copy of the code.
template <class... Parts>
pipit_status invalid(pipit_error* error, Parts... parts) {
  return fail(error, PIPIT_INVALID_MODEL, "the model is invalid: ", parts...);
}

pipit_status verify_tensors(const fb::Program& program, const RegionSizes& region_bytes,
                            pipit_error* error) {
  for (int index = 0; index < size_of(program.tensors()); ++index) {
    if (!is_decodable(*program.tensors()->Get(index))) {
      return invalid(error, "tensor ", index, " is malformed");
    }
    const Tensor tensor = decode_tensor(program, index);
    if (tensor.grid && program.device() != Device::cpu)
      return invalid(error, "tensor ", index, " is quantized, which is for the CPU only");
    if (const char* rule = broken_rule(tensor, region_bytes[tensor.storage])) {
      return invalid(error, "tensor ", index, " breaks the rule that ", rule);
    }
  }
  return PIPIT_OK;
}

pipit_status verify_ports(const fb::Program& program, const Ports* ports, Storage storage,
                          pipit_error* error) {
  for (int index = 0; index < size_of(ports); ++index) {
    const fb::Port& port = *ports->Get(index);
    if (port.tensor() >= 0 && port.tensor() < size_of(program.tensors())) {
      const Tensor tensor = decode_tensor(program, port.tensor());
      if (tensor.storage == storage && !tensor.grid &&
          (tensor.elements() == 0 || tensor.is_row_major()))
        continue;
    }
    return invalid(error, "port \"", port.name()->c_str(), "\" is no dense tensor in its region");
  }
  return PIPIT_OK;
}

bool has_valid_twin(const fb::Model& model, const fb::Step& step, int program, int index) {
  const int twin_program = step.twin_program();
  if (twin_program == -1) return true;
  if (twin_program < 0 || twin_program > program || step.twin_step() < 0) return false;
  const fb::Program& home = *model.programs()->Get(twin_program);
  return home.device() == model.programs()->Get(program)->device() &&
         step.twin_step() < (twin_program == program ? index : size_of(home.steps()));
}

pipit_status verify_steps(const fb::Model& model, int program_index, pipit_error* error) {
  const fb::Program& program = *model.programs()->Get(program_index);
  double work = 0;
  for (int index = 0; index < size_of(program.steps()); ++index) {
    const fb::Step& step = *program.steps()->Get(index);
    if (!is_decodable(program, step) || !has_valid_twin(model, step, program_index, index)) {
      return invalid(error, "step ", index, " is malformed");
    }
    Step decoded = decode_step(program, step);
    // The one kernel that reads an Int8Form checks it.
    if (program.device() == Device::cuda) decoded = without_int8_form(decoded);
    if (const char* rule = broken_rule(decoded)) {
      return invalid(error, "step ", index, " (", name_of(step), ") breaks the rule that ", rule);
    }
    work += work_of(decoded);
  }
  if (work <= max_work) return PIPIT_OK;
  return fail(error, PIPIT_UNSUPPORTED, "a run of the model would take more than 2^46 operations");
}

pipit_status verify_groups(const fb::Program& program, pipit_error* error) {
  int64_t next_free = 0;
  for (int index = 0; index < size_of(program.groups()); ++index) {
    const fb::Group& group = *program.groups()->Get(index);
    const int64_t end = int64_t{group.first_step()} + group.step_count();
    if (group.first_step() < next_free || group.step_count() < 1 ||
        group.step_count() > max_group_steps || end > size_of(program.steps())) {
      return invalid(error, "group ", index,
                     " is too long, overlaps another or leaves the schedule");
    }
    for (int step = group.first_step() + 1; step < end; ++step) {
      const Tensor written =
                       decode_tensor(program, program.steps()->Get(step - 1)->outputs()->Get(0)),
                   read = decode_tensor(program, program.steps()->Get(step)->inputs()->Get(0));
      if (written.storage != Storage::arena || !written.starts_at(read) ||
          written.type != read.type)
        return invalid(error, "step ", step, " does not read what its group hands to it");
    }
    next_free = end;
  }
  return PIPIT_OK;
}

bool is_inside(uint64_t offset, uint64_t bytes, uint64_t region) {
  return offset <= region && bytes <= region - offset && offset % sizeof(float) == 0;
}

bool has_valid_parameters(const fb::Program& program, uint64_t constant_bytes) {
  uint64_t unused = program.trained_bytes();
  for (int index = 0; index < size_of(program.parameters()); ++index) {
    // FlatBuffers checks the alignment of a list's length, and not that of its structs.
    if (reinterpret_cast<uintptr_t>(program.parameters()->Data()) % alignof(fb::Parameter) != 0)
      return false;
    const fb::Parameter& parameter = *program.parameters()->Get(index);
    if (!is_inside(parameter.state_offset(), parameter.bytes(), program.trained_bytes()) ||
        !is_inside(parameter.constant_offset(), parameter.bytes(), constant_bytes) ||
        parameter.bytes() > unused)
      return false;
    unused -= parameter.bytes();
  }
  return true;
}

/// Whether they suit the inputs and outputs is for vision/ to check, which firmware may leave out.
bool has_known_recipe_and_decoder(const fb::Model& model) {
  const fb::ImageRecipe* const recipe = model.image_recipe();
  return model.decoder() <= fb::Decoder::MAX &&
         (recipe == nullptr ||
          (recipe->fit() <= fb::Fit::MAX && recipe->anchor() <= fb::Anchor::MAX));
}

}  // namespace

pipit_status verify_description(const fb::Model& model, uint64_t constant_bytes,
                                pipit_error* error) {
  if (size_of(model.programs()) == 0) return invalid(error, "it has no program");
  if (!has_known_recipe_and_decoder(model))
    return invalid(error, "its image recipe or decoder is unknown");
  const fb::Program& first = *model.programs()->Get(0);
  int64_t steps = 0;
  for (int index = 0; index < size_of(model.programs()); ++index) {
    const fb::Program& program = *model.programs()->Get(index);
    steps += 1 + program.steps()->size();
    if (steps > max_steps)
      return fail(error, PIPIT_UNSUPPORTED, "the model has 2^18 or more steps");
    const RegionSizes sizes = region_sizes(model, program);
    if (std::ranges::max(sizes.items) > max_region_bytes ||
        program.constant_bytes() > constant_bytes) {
      return invalid(error, "a region is larger than it can be");
    }
    const bool trains =
        program.device() == Device::training && index == size_of(model.programs()) - 1;
    if (!trains &&
        (program.inputs()->size() != first.inputs()->size() ||
         program.outputs()->size() != first.outputs()->size() || program.device() > Device::cuda)) {
      return invalid(error, "its programs differ in their inputs or outputs");
    }
    if (!has_valid_parameters(program, constant_bytes))
      return invalid(error, "its weights that learn leave their regions");
    const Storage ports = program.device() == Device::cuda ? Storage::ports : Storage::arena;
    PIPIT_TRY(verify_tensors(program, sizes, error));
    PIPIT_TRY(verify_ports(program, program.inputs(), ports, error));
    PIPIT_TRY(verify_ports(program, program.outputs(), ports, error));
    PIPIT_TRY(verify_steps(model, index, error));
    PIPIT_TRY(verify_groups(program, error));
  }
  PIPIT_TRY(verify_ports(first, model.state_inputs(), Storage::state, error));
  return verify_ports(first, model.fixed_inputs(), Storage::constant, error);
}

}  // namespace pipit
