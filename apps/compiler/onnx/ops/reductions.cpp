#include <cmath>

#include "apps/compiler/onnx/ops/table.h"

namespace pipit::compiler {
namespace {

using Reducer = std::function<Value(const Value&, const Axes&)>;

Value without_axes(Value x, Axes axes) {
  std::ranges::sort(axes, std::greater{});
  for (const int axis : axes) x = squeeze(x, axis);
  return x;
}

Value import_reduction(OnnxNode& node, const Reducer& reducer) {
  const Value x = node.input(0);
  const int since = node.op_type() == "ReduceSum" ? 13 : 18;
  Axes axes = resolve_axes(node.moved_integers(1, "axes", since).value_or(Shape{}), x.rank());
  if (!node.flag("noop_with_empty_axes") && axes.empty()) axes = axis_range(0, x.rank());
  const Value result = reducer(x, axes);
  return node.flag("keepdims", true) ? result : without_axes(result, axes);
}

Value sum(const Value& x, const Axes& axes) { return reduce(x, axes, Reduction::sum); }

// Taking out the peak keeps exp from overflowing; an infinite peak stays in, or it would give NaN.
Value log_sum_exp(const Value& x, const Axes& axes) {
  const Value peak = reduce(x, axes, Reduction::maximum);
  const Value shift =
      select(compare(Function::less, apply(Function::abs, peak), scalar_of(INFINITY, x.type())),
             peak, scalar_of(0, x.type()));
  return apply(Function::log, sum(apply(Function::exp, x - shift), axes)) + shift;
}

Value best_index(const Value& x, int axis, Reduction best, bool prefers_last) {
  if (!prefers_last) return top_k(x, axis, 1, best)[1];
  return scalar_of(static_cast<double>(x.extent(axis) - 1), DataType::i64) -
         top_k(flip(x, axis), axis, 1, best)[1];
}

Value import_arg(OnnxNode& node) {
  const Value x = node.input(0);
  const int axis = node.axis(x.rank(), 0);
  const Reduction best = node.op_type() == "ArgMax" ? Reduction::maximum : Reduction::minimum;
  const Value index = best_index(x, axis, best, node.flag("select_last_index"));
  return node.flag("keepdims", true) ? index : squeeze(index, axis);
}

Values import_top_k(OnnxNode& node) {
  const Value x = node.input(0);
  node.ignore({"sorted"});  // sorted is one of the orders that it allows
  const int64_t k = node.opset() < 10 ? node.integer("k") : node.constant_integer(1);
  return top_k(x, node.axis(x.rank(), -1), k,
               node.flag("largest", true) ? Reduction::maximum : Reduction::minimum);
}

Value import_cumulative_sum(OnnxNode& node) {
  Value x = node.input(0);
  const int axis = resolve_axis(node.constant_integer(1), x.rank());
  const bool reverse = node.flag("reverse");
  if (reverse) x = flip(x, axis);
  if (node.flag("exclusive")) x = pad(x, axis, 1, -1, scalar_of(0, x.type()));
  x = cumulative_sum(x, axis);
  return reverse ? flip(x, axis) : x;
}

Value along_one_axis(std::string_view op, const Value& x, int axis) {
  if (op != "Hardmax")
    return real_layer(op == "Softmax" ? Op::softmax : Op::log_softmax, {x}, x.shape(),
                      {.axis = axis});
  const Value places = along_axis(iota(x.extent(axis)), axis, x.rank());
  return cast(apply(Function::equal, best_index(x, axis, Reduction::maximum, false), places),
              x.type());
}

// Before opset 13 these span every axis from `axis` on.
Value import_softmax(OnnxNode& node) {
  const Value x = node.input(0);
  const int axis = node.axis(x.rank(), node.opset() < 13 ? 1 : -1);
  if (node.opset() >= 13 || axis == x.rank() - 1) return along_one_axis(node.op_type(), x, axis);
  const Value rows =
      reshape(x, {extent_of(x.shape(), 0, axis), extent_of(x.shape(), axis, x.rank())});
  return reshape(along_one_axis(node.op_type(), rows, 1), x.shape());
}

}  // namespace

void add_reduction_ops(OpTable& table) {
  using enum Function;
  const auto add_reducer = [&](std::string_view op, const Reducer& reducer) {
    table.add(op, [reducer](OnnxNode& node) { return import_reduction(node, reducer); });
  };
  for (const auto& [op, reduction] : {std::pair{"ReduceSum", Reduction::sum},
                                      {"ReduceMean", Reduction::mean},
                                      {"ReduceMax", Reduction::maximum},
                                      {"ReduceMin", Reduction::minimum},
                                      {"ReduceProd", Reduction::product}}) {
    add_reducer(
        op, [reduction](const Value& x, const Axes& axes) { return reduce(x, axes, reduction); });
  }
  add_reducer("ReduceL1",
              [](const Value& x, const Axes& axes) { return sum(apply(abs, x), axes); });
  add_reducer("ReduceL2", [](const Value& x, const Axes& axes) {
    const Value real = is_floating(x.type()) ? x : cast(x, DataType::f64);
    return cast(apply(sqrt, sum(apply(square, real), axes)), x.type());
  });
  add_reducer("ReduceSumSquare",
              [](const Value& x, const Axes& axes) { return sum(apply(square, x), axes); });
  add_reducer("ReduceLogSum",
              [](const Value& x, const Axes& axes) { return apply(log, sum(x, axes)); });
  add_reducer("ReduceLogSumExp", log_sum_exp);
  for (const auto& [op, reduction] :
       {std::pair{"GlobalAveragePool", Reduction::mean}, {"GlobalMaxPool", Reduction::maximum}}) {
    table.add(op, [reduction](OnnxNode& node) {
      return reduce(node.input(0), axis_range(2, node.input(0).rank()), reduction);
    });
  }
  table.add("ArgMax", import_arg);
  table.add("ArgMin", import_arg);
  table.add("TopK", import_top_k);
  table.add("CumSum", import_cumulative_sum);
  for (const std::string_view op : {"Softmax", "LogSoftmax", "Hardmax"})
    table.add(op, import_softmax);
}

}  // namespace pipit::compiler
