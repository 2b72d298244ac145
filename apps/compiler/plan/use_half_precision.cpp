// Only storage changes: every kernel still sums and applies its epilogue in f32.
#include <cmath>
#include <map>

#include "apps/compiler/plan/schedule.h"

namespace pipit::compiler {
namespace {

bool is_product(const Schedule& schedule, const ScheduledStep& step) {
  const auto fits_half = [&](int tensor) {
    const Buffer& buffer = schedule.buffer_of(tensor);
    if (buffer.type != DataType::f32 || buffer.role != Role::constant)
      return buffer.type == DataType::f32;
    const std::span values(reinterpret_cast<const float*>(buffer.contents.bytes().data()),
                           buffer.elements);
    return std::ranges::all_of(values, [](float value) { return std::abs(value) <= 65504; });
  };
  return has_weights(step.op) && fits_half(step.inputs[0]) && fits_half(step.inputs[1]);
}

/// Whether f16 keeps each step of a quantized input, and of weights of 8 bits, to 11 bits.
bool has_exact_halves(const Schedule& schedule, const ScheduledStep& step) {
  constexpr float least_step = 0x1p-14F;
  const float scale = step.input_grid.scale;
  if (!has_weights(step.op) || scale < least_step || scale > 256) return false;
  const Buffer& weights = schedule.buffer_of(step.inputs[1]);
  return weights.role == Role::constant &&
         std::ranges::any_of(weights.contents.values<float>(),
                             [](float value) { return std::abs(value) >= 127 * least_step; });
}

/// Ops that move or average elements, and so are as exact on f16 as their reader needs.
bool passes_half_on(const ScheduledStep& step) {
  const bool averages = step.op == Op::reduce && step.attributes.reduction == Reduction::mean;
  return averages || step.op == Op::copy || step.op == Op::pool || step.op == Op::resample;
}

/// The buffers to store as f16: what products read, and what only carries values to them. Whatever
/// comes after the last product, such as box arithmetic, feeds none and stays f32.
std::vector<bool> choose_buffers(const Schedule& schedule, const std::vector<bool>& products) {
  std::vector<bool> wanted(schedule.buffers.size()), barred(schedule.buffers.size());
  const auto buffer = [&](int tensor) { return schedule.tensors[tensor].buffer; };
  for (size_t index = schedule.steps.size(); index-- > 0;) {
    const ScheduledStep& step = schedule.steps[index];
    if (products[index]) {
      wanted[buffer(step.inputs[0])] = wanted[buffer(step.inputs[1])] = true;
    } else if (passes_half_on(step)) {
      if (wanted[buffer(step.outputs[0])]) wanted[buffer(step.inputs[0])] = true;
    } else if (step.op != Op::elementwise) {
      for (const int input : step.inputs) barred[buffer(input)] = true;
    }
  }
  for (size_t index = 0; index < wanted.size(); ++index) {
    const Buffer& candidate = schedule.buffers[index];
    wanted[index] = wanted[index] && !barred[index] && candidate.role == Role::temporary &&
                    candidate.type == DataType::f32;
  }
  return wanted;
}

class Narrower {
 public:
  explicit Narrower(Schedule& schedule) : schedule_(schedule) {}

  /// `tensor` as f16: itself, a converted constant, or the result of a new step.
  int narrowed(int tensor) {
    const auto [buffer, layout, grid] = schedule_.tensors[tensor];
    if (schedule_.buffers[buffer].type == DataType::f16) return tensor;
    if (schedule_.buffers[buffer].role == Role::constant)
      return schedule_.add_tensor(narrowed_constant(buffer), layout);
    const Layout compact = layout.compact(), dense = Layout::dense(compact.shape, compact.order());
    const int source = schedule_.add_tensor(buffer, compact),
              copy = schedule_.add_buffer(Role::temporary, DataType::f16, dense);
    schedule_.steps.push_back({{.op = Op::copy, .inputs = {source}, .outputs = {copy}}});
    return schedule_.add_tensor(schedule_.tensors[copy].buffer, dense.broadcast(layout.shape));
  }

 private:
  int narrowed_constant(int buffer) {
    const auto [entry, is_new] =
        constants_.try_emplace(buffer, static_cast<int>(schedule_.buffers.size()));
    if (is_new) {
      schedule_.add_constant(schedule_.buffers[buffer].contents.converted(DataType::f16));
    }
    return entry->second;
  }

  Schedule& schedule_;
  std::map<int, int> constants_;
};

}  // namespace

void use_half_precision(Schedule& schedule, bool is_for_all) {
  std::vector<bool> products;
  for (const ScheduledStep& step : schedule.steps)
    products.push_back((is_for_all || has_exact_halves(schedule, step)) &&
                       is_product(schedule, step));
  const std::vector<bool> chosen = choose_buffers(schedule, products);
  for (size_t index = 0; index < chosen.size(); ++index) {
    if (chosen[index]) schedule.buffers[index].type = DataType::f16;
  }
  Narrower narrower(schedule);
  for (size_t index = 0; ScheduledStep& step : std::exchange(schedule.steps, {})) {
    if (products[index++]) {
      for (int& input : std::span(step.inputs).first(2)) input = narrower.narrowed(input);
    }
    schedule.steps.push_back(std::move(step));
  }
}

}  // namespace pipit::compiler
