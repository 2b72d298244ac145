#include "tests/fuzz/model_mutations.h"

#include <algorithm>
#include <cstring>

#include "schema/decode.h"
#include "schema/step_rules.h"
#include "tests/fuzz/step_mutations.h"

namespace pipit::test {
namespace {

/// Returns the offset at which it then ends.
uint64_t move_into_region(Tensor& tensor) {
  uint64_t below = 0, above = 1;
  for (int axis = 0; axis < tensor.rank; ++axis) {
    if (tensor.shape[axis] < 1) return tensor.offset;
    (tensor.strides[axis] < 0 ? below : above) +=
        (tensor.shape[axis] - 1) * std::abs(int64_t{tensor.strides[axis]});
  }
  const size_t bytes = element_bytes(tensor.type);
  tensor.offset = std::max(tensor.offset / bytes, below) * bytes;
  return tensor.offset + above * bytes;
}

/// Broadcasts it along its outer axes until it ends within `bytes`.
void shrink(Tensor& tensor, uint64_t bytes) {
  for (int left = tensor.rank; left >= 0 && move_into_region(tensor) > bytes; --left) {
    if (std::exchange(tensor.offset, 0) == 0)
      *std::ranges::max_element(tensor.strides, {}, [](int64_t own) { return std::abs(own); }) = 0;
  }
}

/// The rest of a group goes on reading what each step hands over.
void hand_on(EditableProgram& program, int index) {
  for (const fb::Group& group : program.groups) {
    const int64_t end = std::min(int64_t{group.first_step()} + group.step_count(),
                                 static_cast<int64_t>(program.steps.size()));
    for (int next = index + 1; index >= group.first_step() && next < end; ++next) {
      Step& step = program.steps[next];
      const Tensor& handed = program.steps[next - 1].output();
      if (handed.rank != step.inputs[0].rank) return;
      if (step.groups > 1 && step.groups == step.inputs[0].shape[1]) step.groups = handed.shape[1];
      step.inputs[0] = handed;
      conform(step);
    }
  }
}

/// Short schedules run faster, and leave the mutations fewer places to miss.
void cut_schedule(EditableModel& model, EditableProgram& program, Dice& dice) {
  fb::Group kept(dice.below(program.steps.size()), 1);
  if (!program.groups.empty() && dice.one_in(2)) kept = dice.item_of(program.groups);
  const int64_t first = kept.first_step(), end = first + kept.step_count();
  if (first < 0 || end <= first || end > std::ssize(program.steps)) return;
  program.steps = {program.steps.begin() + first, program.steps.begin() + end};
  program.groups = {fb::Group(0, kept.step_count())};
  for (EditableStep& step : program.steps) step.twin_program = -1;
  if (program.device == Device::training) return;
  program.inputs.clear();
  program.outputs.clear();
  model.programs = {EditableProgram(program)};
  model.recipe.reset();
}

void change_schedule(EditableModel& model, EditableProgram& program, Dice& dice) {
  const int index = dice.below(program.steps.size()),
            count = static_cast<int>(program.steps.size());
  EditableStep step = program.steps[index];
  switch (dice.below(5)) {
    case 0:
      program.steps[index].twin_program = dice.below(model.programs.size() + 1);
      program.steps[index].twin_step = dice.below(count + 1);
      break;
    case 1:
      step.twin_program = static_cast<int32_t>(&program - model.programs.data());
      step.twin_step = index;
      mutate(step, dice);
      program.steps.push_back(step);
      break;
    case 2: program.groups = {fb::Group(index, dice.integer())}; break;
    default:
      program.steps.push_back(step);
      program.groups = {fb::Group(0, count + 1)};
      hand_on(program, dice.one_in(2) ? 0 : count - 1);
  }
}

void change_port(EditableProgram& program, Dice& dice) {
  auto& ports = dice.one_in(2) ? program.inputs : program.outputs;
  if (ports.empty()) return;
  EditablePort& port = dice.item_of(ports);
  Tensor& tensor = port.tensor;
  switch (dice.below(8)) {
    case 0: ports.pop_back(); return;
    case 1: ports.push_back(port); return;
    case 2: port.quantization = {dice.real(), dice.integer()}; return;
    case 3: mutate(tensor, dice); return;
    case 4: tensor.type = dice.value_of<DataType>(); return;
    case 5:
      tensor.rank = dice.below(6);
      for (int32_t& extent : tensor.shape) extent = std::max(extent, 1);
      break;
    default: tensor.shape[dice.below(std::max(tensor.rank, 1))] = dice.count();
  }
  tensor.strides.fill(1);
  Tensor flat = tensor;
  flat.shape.fill(1);
  reshape(flat, tensor.shape, true);
  tensor = flat;
}

fb::Head any_head(Dice& dice) {
  const auto output = [&] { return static_cast<uint8_t>(dice.below(3)); };
  const auto column = [&] { return dice.one_in(4) ? dice.integer() : dice.below(7); };
  return {dice.value_of<fb::ScoreFunction>(),
          dice.value_of<fb::BoxFormat>(),
          dice.one_in(2),
          dice.one_in(2),
          dice.value_of<fb::Suppression>(),
          output(),
          output(),
          dice.one_in(2),
          dice.one_in(2),
          column(),
          column()};
}

void change_vision(EditableModel& model, Dice& dice) {
  if (!model.recipe) model.recipe = {{0}, {1}};
  EditableRecipe& recipe = *model.recipe;
  switch (dice.below(9)) {
    case 0: model.decoder = dice.value_of<fb::Decoder>(); break;
    case 1: model.labels.assign(dice.below(8), "label"); break;
    case 2: (dice.one_in(2) ? model.score_threshold : model.overlap_threshold) = dice.real(); break;
    case 3: (dice.one_in(2) ? recipe.mean : recipe.std).assign(dice.below(5), dice.real()); break;
    case 4: (dice.one_in(2) ? recipe.fill : recipe.crop_fraction) = dice.real(); break;
    case 5: model.head = any_head(dice); break;
    case 6: model.head.reset(); break;
    default:
      recipe.fit = dice.value_of<fb::Fit>();
      recipe.anchor = dice.value_of<fb::Anchor>();
      recipe.antialias = dice.one_in(2);
  }
}

void change_parameter(EditableProgram& program, Dice& dice) {
  fb::Parameter& parameter = dice.item_of(program.parameters);
  std::array fields{parameter.state_offset(), parameter.constant_offset(), parameter.bytes()};
  dice.item_of(fields) += dice.integer();
  parameter = {fields[0], fields[1], fields[2]};
}

void change_constant(std::vector<std::byte>& constants, Dice& dice) {
  if (constants.size() < sizeof(int64_t)) return;
  const float real = dice.real();
  const int64_t integer = dice.integer();
  const size_t words = constants.size() / sizeof integer;
  for (size_t at = dice.below(words), left = dice.count(); at < words && left > 0; ++at, --left) {
    std::memcpy(&constants[at * sizeof integer], &integer, sizeof integer);
    if (integer % 2 == 0) std::memcpy(&constants[at * sizeof integer], &real, sizeof real);
  }
}

/// Changes add up to strange steps only if most of them leave one that loads, and is run.
bool is_promising(const Step& step, Dice& dice) {
  bool has_valid_tensors = true;
  for_each_tensor(step, [&](Tensor tensor) {
    move_into_region(tensor);
    has_valid_tensors &= broken_rule(tensor, UINT64_MAX) == nullptr;
  });
  if (!has_valid_tensors || broken_rule(step) != nullptr) return dice.one_in(30);
  return (step.output().elements() > 0 && work_of(step) < 2e6) || dice.one_in(10);
}

void change_step(EditableProgram& program, Dice& dice) {
  const int index = dice.below(program.steps.size());
  Step& kept = program.steps[index];
  for (int left = 1 + dice.below(dice.among({1, 4, 12})); left > 0; --left) {
    Step step = kept;
    mutate(step, dice);
    if (is_promising(step, dice)) kept = step;
  }
  if (!dice.one_in(8)) hand_on(program, index);
}

void change_something(EditableModel& model, Dice& dice) {
  EditableProgram& program = dice.item_of(model.programs);
  if (program.steps.empty() || (model.recipe && dice.one_in(2))) {
    dice.one_in(2) ? change_vision(model, dice) : change_port(program, dice);
    return;
  }
  if (program.steps.size() > 1 && dice.one_in(4)) {
    cut_schedule(model, program, dice);
    return;
  }
  switch (dice.below(24)) {
    case 0: change_schedule(model, program, dice); break;
    case 1: change_constant(model.constants, dice); break;
    case 2:
      program.parameters.empty() ? change_port(program, dice) : change_parameter(program, dice);
      break;
    case 3:
      if (dice.one_in(4)) program.device = dice.value_of<Device>();
      if (dice.one_in(4)) model.programs.push_back(program);
      break;
    default: change_step(program, dice);
  }
}

}  // namespace

void fit_regions(EditableModel& model, size_t most_constant_bytes) {
  uint64_t constant_bytes = 0;
  for (EditableProgram& program : model.programs) {
    RegionSizes sizes;
    program.for_each_tensor([&](Tensor& tensor) {
      if (tensor.storage > Storage::MAX) return;
      if (tensor.storage == Storage::constant) shrink(tensor, most_constant_bytes);
      sizes[tensor.storage] = std::max(sizes[tensor.storage], move_into_region(tensor));
    });
    program.arena_bytes = sizes[Storage::arena];
    program.port_bytes = sizes[Storage::ports];
    uint64_t& state = program.parameters.empty() ? model.state_bytes : program.trained_bytes;
    state = std::max(state, sizes[Storage::state]);
    constant_bytes = std::max(constant_bytes, program.parameters.empty() ? sizes[Storage::constant]
                                                                         : model.constants.size());
  }
  model.constants.resize(std::min<uint64_t>(constant_bytes, most_constant_bytes), std::byte{0x3c});
}

void mutate(EditableModel& model, Dice& dice) {
  do change_something(model, dice);
  while (dice.one_in(2));
  if (!dice.one_in(16)) fit_regions(model);
}

}  // namespace pipit::test
