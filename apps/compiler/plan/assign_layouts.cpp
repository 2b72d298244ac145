#include <bit>
#include <map>

#include "apps/compiler/plan/schedule.h"
#include "apps/compiler/plan/wanted_orders.h"

namespace pipit::compiler {
namespace {

Axes row_major(const Value& value) { return axis_range(0, value.rank()); }

/// Whether a matrix product can read the matrices where they are, by rows or by columns.
bool has_matrix_lines(const Layout& layout) {
  const int row = layout.rank() - 2, column = layout.rank() - 1;
  const auto is_line = [&](int along, int across) {
    return (layout.shape[along] == 1 || layout.strides[along] == 1) &&
           (layout.shape[across] == 1 || layout.strides[across] >= layout.shape[along]);
  };
  return std::ranges::min(layout.strides) >= 0 && (is_line(column, row) || is_line(row, column));
}

bool has_adjacent_columns(const Layout& matrices) {
  return !matrices.varies_along(matrices.rank() - 1) || matrices.strides.back() == 1;
}

/// As `is_pixel_major`, but it may be broadcast over all channels or over all pixels.
bool has_even_pixels(const Layout& image) {
  const auto pixels = as_pixels(image);
  return pixels && has_adjacent_columns(*pixels);
}

/// The axis of a normalisation along a single one, which its kernels want adjacent in memory.
std::optional<int> normalized_axis(const Node& node) {
  if ((node.op != Op::normalize && node.op != Op::rms_normalize) ||
      !std::has_single_bit(node.attributes.axes))
    return std::nullopt;
  const int axis = std::countr_zero(node.attributes.axes);
  return node.output().extent(axis) > 1 ? std::optional(axis) : std::nullopt;
}

class Assigner {
 public:
  explicit Assigner(const Graph& graph) : graph_(graph), wanted_(wanted_orders(graph)) {}

  Schedule run() && {
    for (const Port& input : graph_.inputs)
      schedule_.inputs.push_back(place_input(input, Role::input));
    for (const State& state : graph_.states)
      schedule_.states.push_back(place_input(state.input, Role::state));
    for (const auto& node : graph_.nodes()) place(*node);
    sources_ = {};
    for (const auto& [name, value] : graph_.outputs) {
      const int tensor = copied(tensor_of(value), row_major(value), Role::output);
      schedule_.outputs.push_back({name, tensor, value->quantization});
      // State is read back from the output, which no other state's update can overwrite.
      placed_[value.identity()] = tensor;
    }
    for (size_t i = 0; i < graph_.states.size(); ++i) {
      copy(placed_.at(graph_.states[i].next.identity()), schedule_.states[i].tensor);
    }
    for (const auto& [name, value] : graph_.fixed_inputs) {
      schedule_.fixed_inputs.push_back(
          {name, place_constant(*value.constant(), row_major(value), 0)});
    }
    return std::move(schedule_);
  }

 private:
  Layout layout_of(int tensor) const { return schedule_.tensors[tensor].layout; }
  int view(int tensor, Layout layout) {
    return schedule_.add_tensor(schedule_.tensors[tensor].buffer, std::move(layout));
  }

  ScheduledPort place_input(const Port& input, Role role) {
    const Value& value = input.value;
    const int tensor = schedule_.add_buffer(role, value.type(), Layout::row_major(value.shape()));
    placed_[value.identity()] = tensor;
    return {input.name, tensor, value->quantization};
  }

  /// Stores a constant in `order`. It stays broadcast along its first `broadcast_axes` axes only.
  int place_constant(const Constant& constant, const Axes& order, int broadcast_axes = max_rank) {
    Layout stored = constant.layout;
    for (int axis = 0; axis < std::min(stored.rank(), broadcast_axes); ++axis) {
      if (stored.strides[axis] == 0) stored.shape[axis] = std::min<int64_t>(stored.shape[axis], 1);
    }
    const auto [entry, is_new] = constants_.try_emplace({constant.buffer, stored, order});
    if (is_new) entry->second = schedule_.add_constant(constant.viewed(stored).in_order(order));
    return view(entry->second, layout_of(entry->second).broadcast(constant.layout.shape));
  }

  /// A constant is stored in `order`, if one is given.
  int tensor_of(const Value& value, const std::optional<Axes>& order = {}) {
    const Constant* constant = value.constant();
    if (constant == nullptr) return placed_.at(value.identity());
    return place_constant(*constant, order.value_or(constant->layout.order()));
  }

  void copy(int from, int to) {
    if (element_count(layout_of(to).shape) == 0) return;
    schedule_.steps.push_back(
        {{.op = Op::copy, .inputs = {from}, .outputs = {to}, .sources = sources_}});
  }

  int copied(int tensor, const Axes& order, Role role = Role::temporary) {
    const int result = schedule_.add_buffer(role, schedule_.buffer_of(tensor).type,
                                            Layout::dense(layout_of(tensor).shape, order),
                                            schedule_.buffer_of(tensor).grid);
    copy(tensor, result);
    return result;
  }

  /// `value` where it is if that suits, or else a copy in `order`, which later readers share.
  int read(const Value& value, const std::function<bool(const Layout&)>& suits, const Axes& order) {
    const int tensor = tensor_of(value, order);
    if (suits(layout_of(tensor))) return tensor;
    const auto [entry, is_new] = reorders_.try_emplace({tensor, order});
    if (is_new) {
      // A reorder belongs to no ONNX node, so pinning its reader does not pin it.
      const auto sources = std::exchange(sources_, {});
      entry->second = copied(tensor, order);
      sources_ = sources;
    }
    return entry->second;
  }

  int read_input(const Node& node, int index, const Axes& output_order) {
    const Value& value = node.inputs[index];
    const Constant* constant = value.constant();
    if (node.op == Op::transposed_convolution && index == 1) {
      // As the weights of the convolution that it is the transpose of.
      Axes order = output_order;
      std::swap(order.front(), order.back());
      return constant != nullptr
                 ? place_constant(*constant, order, 0)
                 : read(
                       value,
                       [&](const Layout& layout) {
                         return layout.walks_like(Layout::dense(layout.shape, order));
                       },
                       order);
    }
    if (is_windowed(node.op)) {
      return constant != nullptr ? place_constant(*constant, output_order, 0)
                                 : read(value, is_pixel_major, output_order);
    }
    if (const auto axis = normalized_axis(node); axis && constant == nullptr)
      return read(
          value, [&](const Layout& layout) { return layout.strides[*axis] == 1; }, output_order);
    if (node.op != Op::matmul) return tensor_of(value);
    if (constant == nullptr) return read(value, has_matrix_lines, output_order);
    // Each column of the right operand, like each row of the left, lies in one piece.
    Axes order = output_order;
    if (index == 1) std::swap(order[value.rank() - 2], order[value.rank() - 1]);
    return place_constant(*constant, order, value.rank() - 2);
  }

  /// A product's kernels take only operands that run along with their output.
  int read_operand(const Node& node, const Value& value, const Axes& output_order) {
    if (!has_weights(node.op)) return tensor_of(value, output_order);
    return read(value, node.op == Op::matmul ? has_adjacent_columns : has_even_pixels,
                output_order);
  }

  /// The order of the first computed operand with the output's rank, preferring a full-size one.
  Axes order_of_operands(const Node& node) const {
    std::optional<Axes> order;
    for (const Value& operand : node.operands()) {
      if (operand.constant() != nullptr || operand.rank() != node.output().rank()) continue;
      const Layout layout = layout_of(placed_.at(operand.identity()));
      if (!layout.is_broadcast()) return layout.order();
      if (!order) order = layout.order();
    }
    return order.value_or(row_major(node.output()));
  }

  Axes order_of_step(const Node& node) const {
    if (is_windowed(node.op) || node.op == Op::grid_sample)
      return channels_last(node.output().rank());
    if (node.op == Op::matmul || (node.op >= Op::rnn && node.op <= Op::lstm))
      return row_major(node.output());
    Axes order = order_of_operands(node);
    if (const auto axis = normalized_axis(node)) {
      std::erase(order, *axis);
      order.push_back(*axis);
    }
    return order;
  }

  std::optional<Axes> wanted_order(const Value& value) const {
    const auto found = wanted_.find(value.identity());
    return found == wanted_.end() ? std::nullopt : std::optional(found->second);
  }

  void place_step(const Node& node) {
    const Axes order = order_of_step(node);
    ScheduledStep step{{.op = node.op, .attributes = node.attributes, .sources = node.sources}};
    step.input_grid = node.inputs[0]->grid;
    for (int index = 0; index < std::ssize(node.inputs); ++index)
      step.inputs.push_back(read_input(node, index, order));
    for (const auto& stage : node.epilogue) {
      step.epilogue.push_back(
          {stage, stage.operand ? read_operand(node, stage.operand, order) : -1, stage.swapped});
    }
    for (const Value& output : node.outputs) {
      const Layout layout = Layout::dense(
          output.shape(), output.rank() == std::ssize(order) ? order : row_major(output));
      step.outputs.push_back(
          schedule_.add_buffer(Role::temporary, output.type(), layout, output->grid));
      placed_[output.identity()] = step.outputs.back();
      makers_[output.identity()] = schedule_.steps.size();
    }
    schedule_.steps.push_back(std::move(step));
  }

  void place_concat(const Node& node) {
    const Value& output = node.output();
    const Axes order = wanted_order(output).value_or(order_of_operands(node));
    const Layout layout = Layout::dense(output.shape(), order);
    const int whole = schedule_.add_buffer(Role::temporary, output.type(), layout, output->grid),
              axis = node.attributes.axis;
    int64_t start = 0;
    for (const Value& part : node.inputs) {
      const int from = tensor_of(part, order);
      copy(from, view(whole, layout.sliced(axis, start, part.extent(axis), 1)));
      start += part.extent(axis);
    }
    placed_[output.identity()] = whole;
  }

  void place_view(const Node& node) {
    const Value &input = node.inputs[0], &output = node.output();
    const int from = tensor_of(input);
    if (const auto layout = node.view_of(layout_of(from))) {
      placed_[output.identity()] = view(from, *layout);
      if (const auto maker = makers_.find(input.identity());
          maker != makers_.end() && node.kind <= Kind::transpose) {
        makers_.emplace(output.identity(), maker->second);
      }
      return;
    }
    Layout target = Layout::dense(output.shape(), wanted_order(output).value_or(row_major(output)));
    if (!target.reshaped(input.shape())) target = Layout::row_major(output.shape());
    const int whole = schedule_.add_buffer(Role::temporary, output.type(), target, output->grid);
    copy(from, view(whole, target.reshaped(input.shape()).value()));
    placed_[output.identity()] = whole;
  }

  /// Lets the step behind `value` stand for the ONNX tensor that the value is.
  void name_result(const Value& value) {
    const auto maker = makers_.find(value.identity());
    if (maker == makers_.end() || value->name.empty()) return;
    ScheduledStep& step = schedule_.steps[maker->second];
    if (step.result >= 0) return;
    step.result_name = value->name;
    step.result = placed_.at(value.identity());
  }

  void place(const Node& node) {
    sources_ = node.sources;
    if (node.is_view()) {
      place_view(node);
    } else if (node.kind == Kind::concat) {
      place_concat(node);
    } else {
      place_step(node);
    }
    name_result(node.output());
  }

  const Graph& graph_;
  const WantedOrders wanted_;
  Schedule schedule_;
  std::vector<std::string> sources_;
  std::unordered_map<const ValueInfo*, int> placed_;
  /// The step that wrote a value, or the value that it is a rearrangement of.
  std::unordered_map<const ValueInfo*, size_t> makers_;
  std::map<std::pair<int, Axes>, int> reorders_;
  std::map<std::tuple<std::shared_ptr<std::byte>, Layout, Axes>, int> constants_;
};

}  // namespace

Schedule assign_layouts(const Graph& graph) { return Assigner(graph).run(); }

}  // namespace pipit::compiler
