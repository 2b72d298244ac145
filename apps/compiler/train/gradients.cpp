#include "apps/compiler/train/gradients.h"

#include <map>
#include <numbers>
#include <ranges>
#include <set>

#include "apps/compiler/graph/arithmetic.h"
#include "apps/compiler/graph/emit.h"
#include "apps/compiler/graph/layers.h"
#include "apps/compiler/graph/refusal.h"
#include "apps/compiler/graph/views.h"

namespace pipit::compiler {
namespace {

using enum Function;

[[noreturn]] void refuse_gradient(const Node& node, std::string_view what) {
  refuse("{} has no gradient (node \"{}\"); train the layers after it: --train from:NODE", what,
         node.sources.empty() ? "" : node.sources.back());
}

/// 1 where `x` is above `bound`, and else 0.
Value is_above(const Value& x, float bound) {
  return emit({{Op::elementwise,
                {},
                {x},
                {new_output(x.type(), x.shape())},
                {{{less}, broadcast(scalar_of(bound, x.type()), x.shape()), true}}}})[0];
}

Value is_between(const Value& x, float low, float high) {
  return is_above(x, low) * apply(less, x, high);
}

Value one_minus(const Value& x) { return apply(negate, x) + 1; }

/// Where it can, from the result: the argument then need not be stored.
Value slope_of(const Node& node) {
  const Activation& stage = node.epilogue[0];
  const Value &x = node.inputs[0], &y = node.output();
  switch (stage.function) {
    case negate: return scalar_of(-1, x.type());
    case square: return x * 2;
    case exp: return y;
    case relu: return is_above(y, 0);
    case leaky_relu: return is_above(x, 0) * (1 - stage.alpha) + stage.alpha;
    case clip: return is_between(y, stage.alpha, stage.beta);
    case sigmoid: return one_minus(y) * y;
    case tanh: return one_minus(y * y);
    case hard_sigmoid: return is_between(y, 0, 1) * stage.alpha;
    case hard_swish: return is_between(x, -3, 3) * x / 6 + apply({hard_sigmoid, 1.0F / 6, 0.5F}, x);
    case silu: return one_minus(y) * apply(sigmoid, x) + y;
    case gelu:
      return (apply(erf, x / std::numbers::sqrt2) + 1) / 2 +
             apply(exp, x * x / -2) * x * (std::numbers::inv_sqrtpi / std::numbers::sqrt2);
    default: refuse_gradient(node, fb::EnumNameFunction(stage.function));
  }
}

Value through_stage(const Node& node, size_t operand, const Value& gradient) {
  const StageOf<Value>& stage = node.epilogue[0];
  if (!stage.operand) return slope_of(node) * gradient;
  const Value& other = operand == 0 ? stage.operand : node.inputs[0];
  const bool is_left = (operand == 0) != stage.swapped;
  switch (stage.function) {
    case add: return gradient;
    case subtract: return is_left ? gradient : apply(negate, gradient);
    case multiply: return gradient * other;
    case divide:
      return is_left ? gradient / other
                     : apply(negate, gradient) * node.output() / node.operands()[operand];
    default: refuse_gradient(node, fb::EnumNameFunction(stage.function));
  }
}

Value to_convolution_input(const Node& node, const Value& gradient) {
  const Value &x = node.inputs[0], &weights = node.inputs[1];
  // Within each group, inputs and outputs change places.
  const int64_t groups = node.attributes.groups, outputs = weights.extent(0) / groups;
  Shape grouped = with_extent(weights.shape(), 0, outputs);
  grouped.insert(grouped.begin(), groups);
  Value turned = reshape(swap_axes(reshape(weights, grouped), 1, 2),
                         with_extent(with_extent(weights.shape(), 0, x.extent(1)), 1, outputs));

  // At a stride of 1 it is a plain convolution too, which has the faster kernels.
  Attributes plain = node.attributes;
  const auto stays_plain = [](const WindowAxis& axis) {
    return axis.stride == 1 && std::max(axis.pad_begin, axis.pad_end) < axis.span();
  };
  if (!std::ranges::all_of(plain.window, stays_plain))
    return emit(Op::transposed_convolution, {gradient, turned}, x.type(), x.shape(),
                node.attributes);
  for (int axis = 2; WindowAxis& window : plain.window) {
    for (int32_t* pad : {&window.pad_begin, &window.pad_end})
      *pad = static_cast<int32_t>(window.span()) - 1 - *pad;
    turned = flip(turned, axis++);
  }
  return emit(Op::convolution, {gradient, turned}, x.type(), x.shape(), plain);
}

Value through_step(const Node& node, size_t operand, const Value& gradient) {
  const Value& x = node.inputs[0];
  const Reduction reduction = node.attributes.reduction;
  const auto turned = [](const Value& matrices) {
    return swap_axes(matrices, matrices.rank() - 2, matrices.rank() - 1);
  };
  switch (node.op) {
    case Op::elementwise: return through_stage(node, operand, gradient);
    case Op::convolution:
      return operand == 0 ? to_convolution_input(node, gradient)
                          : emit(Op::weights_gradient, {x, gradient}, x.type(),
                                 node.inputs[1].shape(), node.attributes);
    // The weights' gradient comes out as they are stored, a column in one piece.
    case Op::matmul:
      return operand == 0 ? matmul(gradient, turned(node.inputs[1]))
                          : turned(matmul(turned(gradient), x));
    case Op::pool:
      return emit(Op::pool_gradient, {x, gradient}, x.type(), x.shape(), node.attributes);
    case Op::reduce: {
      if (reduction == Reduction::sum) return broadcast(gradient, x.shape());
      if (reduction == Reduction::mean)
        return broadcast(gradient * (static_cast<double>(gradient.elements()) /
                                     static_cast<double>(x.elements())),
                         x.shape());
      if (reduction != Reduction::maximum) break;
      // Equal maxima share it.
      Axes axes = axis_range(0, x.rank());
      std::erase_if(axes, [&](int axis) { return !node.attributes.has_axis(axis); });
      const Value is_peak = one_minus(apply(less, x, node.output()));
      return is_peak * (gradient / reduce(is_peak, axes, Reduction::sum));
    }
    default: break;
  }
  refuse_gradient(node, fb::EnumNameOp(node.op));
}

Value through(const Node& node, size_t operand, const Value& gradient) {
  const Value& x = node.inputs[node.kind == Kind::concat ? operand : 0];
  const int axis = node.attributes.axis;
  switch (node.kind) {
    case Kind::step: return through_step(node, operand, gradient);
    case Kind::reshape: return reshape(gradient, x.shape());
    case Kind::transpose: return transpose(gradient, inverse(node.permutation));
    case Kind::concat: {
      int64_t start = 0;
      for (const Value& part : std::span(node.inputs).first(operand)) start += part.extent(axis);
      return slice(gradient, axis, start, x.extent(axis));
    }
    case Kind::slice:
      if (node.stride != 1) refuse_gradient(node, "a slice with gaps");
      return pad(gradient, axis, node.start, x.extent(axis) - node.start - gradient.extent(axis),
                 scalar_of(0, x.type()));
    case Kind::broadcast: break;
  }
  Axes spread = axis_range(0, gradient.rank());
  const int added = gradient.rank() - x.rank();
  std::erase_if(spread, [&](int own) {
    return own >= added && x.extent(own - added) == gradient.extent(own);
  });
  return reshape(reduce(gradient, spread, Reduction::sum), x.shape());
}

}  // namespace

Values gradients_of(Graph& graph, const Values& parameters, const Value& result,
                    const Value& result_gradient) {
  std::set<const ValueInfo*> learning;
  for (const Value& parameter : parameters) learning.insert(parameter.identity());
  const auto learns = [&](const Value& value) { return learning.contains(value.identity()); };
  std::vector<const Node*> nodes;
  for (const auto& node : graph.nodes()) {
    if (std::ranges::none_of(node->operands(), learns)) continue;
    nodes.push_back(node.get());
    for (const Value& output : node->outputs) learning.insert(output.identity());
  }

  std::map<const ValueInfo*, Value> gradients{{result.identity(), result_gradient}};
  for (const Node* node : std::views::reverse(nodes)) {
    const Value gradient = gradients[node->output().identity()];
    graph.current_sources = node->sources;
    for (size_t index = 0; const Value& operand : gradient ? node->operands() : Values{}) {
      if (learns(operand)) {
        Value& sum = gradients[operand.identity()];
        const Value term = through(*node, index, gradient);
        sum = sum ? sum + term : term;
      }
      ++index;
    }
  }
  Values found;
  for (const Value& parameter : parameters) found.push_back(gradients[parameter.identity()]);
  return found;
}

}  // namespace pipit::compiler
