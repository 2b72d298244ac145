// Only storage changes: a value on a grid is the same as a byte or as f32.

#include <map>
#include <set>

#include "apps/compiler/plan/schedule.h"
#include "apps/compiler/quantize/layers.h"
#include "apps/compiler/quantize/weights.h"

namespace pipit::compiler {
namespace {

enum class Takes { reals, bytes, either };

/// What a step's fast kernels take for each of its tensors.
struct Demands {
  Takes input = Takes::reals, operands = Takes::reals, output = Takes::reals;
  /// Input 1.
  Takes right = Takes::reals;
};

struct PlacedWeights {
  /// A tensor that covers each.
  int integers, scales;
};

class Narrower {
 public:
  explicit Narrower(Schedule& schedule) : schedule_(schedule) {}

  void run() {
    std::vector<Demands> demands(schedule_.steps.size());
    std::set<int> barred;
    // Backwards, so that all of a buffer's readers have spoken before its writer is asked.
    for (size_t index = demands.size(); index-- > 0;) {
      ScheduledStep& step = schedule_.steps[index];
      const auto [input, operands, output, right] = demands[index] = demands_of(step);
      if (output != Takes::reals && !barred.contains(buffer(step.outputs[0])))
        want(step.outputs[0]);
      if (input == Takes::bytes) want(step.inputs[0]);
      if (right == Takes::bytes) want(step.inputs[1]);
      for (size_t place = 0; const int tensor : step.operands()) {
        const Takes takes = place == 0 ? input : (place < step.inputs.size() ? right : operands);
        if (takes == Takes::reals) barred.insert(buffer(tensor));
        ++place;
      }
    }
    for (const int index : narrowed_) narrow(schedule_.buffers[index]);
    for (size_t index = 0; ScheduledStep& step : std::exchange(schedule_.steps, {}))
      append(std::move(step), demands[index++]);
  }

 private:
  int buffer(int tensor) const { return schedule_.tensors[tensor].buffer; }
  bool is_bytes(int tensor) const { return static_cast<bool>(schedule_.tensors[tensor].grid); }

  void want(int tensor) {
    const Buffer& own = schedule_.buffer_of(tensor);
    if (own.grid && own.role == Role::temporary) narrowed_.insert(buffer(tensor));
  }

  void narrow(Buffer& own) {
    own.type = DataType::u8;
    for (const int tensor : own.tensors) schedule_.tensors[tensor].grid = own.grid;
  }

  Demands demands_of(ScheduledStep& step) {
    using enum Takes;
    if (schedule_.buffer_of(step.outputs[0]).type != DataType::f32) return {};
    const Reduction reduction = step.attributes.reduction;
    switch (step.op) {
      case Op::elementwise: return {either, either, either};
      case Op::look_up: return {bytes, reals, bytes};
      case Op::reduce: return {sums_pixels(step) ? either : reals};
      case Op::pool:
        if (reduction != Reduction::maximum || step.attributes.window.size() > 2) return {};
        [[fallthrough]];
      case Op::copy:
        return narrowed_.contains(buffer(step.outputs[0])) ? Demands{bytes, reals, bytes}
                                                           : Demands{};
      default:
        if (multiplies_two_grids(step)) return {bytes, either, either, bytes};
        return takes_bytes(step) ? Demands{bytes, either, either} : Demands{};
    }
  }

  bool sums_pixels(const ScheduledStep& step) const {
    const Layout& image = schedule_.tensors[step.inputs[0]].layout;
    return step.attributes.reduction < Reduction::maximum && image.rank() > 2 &&
           image.shape[1] > 1 && step.attributes.axes == (1U << image.rank()) - 4 &&
           is_pixel_major(image);
  }

  bool multiplies_two_grids(const ScheduledStep& step) const {
    if (step.op != Op::matmul) return false;
    const Layout& left = schedule_.tensors[step.inputs[0]].layout;
    return left.strides.back() == 1 && left.shape.back() >= 4 &&
           left.shape.back() <= most_exact_depth &&
           std::ranges::all_of(step.inputs, [&](int input) {
             return static_cast<bool>(schedule_.buffer_of(input).grid);
           });
  }

  /// Gives a product its integer weights, if it has any.
  bool takes_bytes(ScheduledStep& step) {
    if (!step.input_grid || !has_weights(step.op) ||
        schedule_.buffer_of(step.inputs[1]).role != Role::constant)
      return false;
    const Layout weights = schedule_.tensors[step.inputs[1]].layout,
                 output = schedule_.tensors[step.outputs[0]].layout;
    const ByteLayer layer = byte_layer_of(step.op, step.attributes, weights);
    if (layer == ByteLayer::none) return false;
    // A product reads its left operand by rows.
    if (step.op == Op::matmul && schedule_.tensors[step.inputs[0]].layout.strides.back() != 1)
      return false;
    const int axis = step.op == Op::matmul ? output.rank() - 1 : 1;
    const auto [entry, is_new] = weights_.try_emplace({buffer(step.inputs[1]), output.shape[axis]});
    if (is_new)
      entry->second =
          placed(integers_of(schedule_.buffer_of(step.inputs[1]).contents, output.shape[axis]));
    if (!entry->second) return layer == ByteLayer::depthwise;
    Layout scales{output.shape, Shape(output.rank(), 0)};
    scales.strides[axis] = 1;
    step.inputs[1] = schedule_.add_tensor(buffer(entry->second->integers), weights);
    step.inputs.push_back(schedule_.add_tensor(buffer(entry->second->scales), scales));
    return true;
  }

  std::optional<PlacedWeights> placed(const std::optional<IntegerWeights>& weights) {
    if (!weights) return std::nullopt;
    const auto& [integers, scales] = *weights;
    return PlacedWeights{schedule_.add_constant(integers),
                         schedule_.add_constant(Constant::of(scales, {std::ssize(scales)}))};
  }

  /// A new tensor like `tensor`, in the other storage.
  int twin_of(int tensor, const Layout& layout, Grid grid) {
    const bool was_bytes = is_bytes(tensor);
    const int twin = schedule_.add_buffer(Role::temporary, DataType::f32,
                                          Layout::dense(layout.shape, layout.order()), grid);
    if (!was_bytes) narrow(schedule_.buffers.back());
    return twin;
  }

  int view(int tensor, const Layout& layout) {
    const int result = schedule_.add_tensor(buffer(tensor), layout);
    schedule_.tensors[result].grid = schedule_.tensors[tensor].grid;
    return result;
  }

  void convert(int from, int to) {
    schedule_.steps.push_back({{.op = Op::elementwise, .inputs = {from}, .outputs = {to}}});
  }

  bool suits(int tensor, Takes takes) const {
    return takes == Takes::either || is_bytes(tensor) == (takes == Takes::bytes);
  }

  int read(int tensor, Takes takes, Grid grid = {}) {
    if (suits(tensor, takes)) return tensor;
    const auto [entry, is_new] = converted_.try_emplace({tensor, grid.scale, grid.zero_point});
    if (is_new) {
      const Layout layout = schedule_.tensors[tensor].layout, compact = layout.compact();
      const int twin = twin_of(tensor, compact, grid);
      convert(view(tensor, compact), twin);
      entry->second = view(twin, schedule_.tensors[twin].layout.broadcast(layout.shape));
    }
    return entry->second;
  }

  void append(ScheduledStep step, const Demands& demands) {
    const int output = step.outputs[0];
    const Grid grid = schedule_.buffer_of(output).grid;
    for (int& input : step.inputs) {
      const bool is_first = &input == step.inputs.data();
      input = is_first ? read(input, demands.input, step.op == Op::copy ? grid : step.input_grid)
                       : read(input, demands.right, schedule_.buffer_of(input).grid);
    }
    for (auto& stage : step.epilogue) {
      if (stage.operand >= 0) stage.operand = read(stage.operand, demands.operands);
    }
    // Storing a byte rounds.
    if (is_bytes(output) && !step.epilogue.empty()) step.epilogue.pop_back();
    if (suits(output, demands.output)) {
      schedule_.steps.push_back(std::move(step));
      return;
    }
    const int own = step.outputs[0] =
                  twin_of(output, Layout(schedule_.tensors[output].layout), grid),
              result = std::exchange(step.result, -1);
    const std::string name = std::exchange(step.result_name, {});
    schedule_.steps.push_back(std::move(step));
    convert(own, output);
    schedule_.steps.back().result = result;
    schedule_.steps.back().result_name = name;
  }

  Schedule& schedule_;
  std::set<int> narrowed_;
  std::map<std::pair<int, int64_t>, std::optional<PlacedWeights>> weights_;
  std::map<std::tuple<int, float, int32_t>, int> converted_;
};

}  // namespace

void use_int8(Schedule& schedule) { Narrower(schedule).run(); }

}  // namespace pipit::compiler
