#include <limits>

#include "apps/compiler/onnx/ops/table.h"

namespace pipit::compiler {
namespace {

using enum Function;
using Row = std::pair<std::string_view, Function>;

constexpr auto infinity = std::numeric_limits<float>::infinity();

constexpr auto unary_ops = std::to_array<Row>({{"Abs", abs},           {"Neg", negate},
                                               {"Sign", sign},         {"Floor", floor},
                                               {"Ceil", ceil},         {"Round", round},
                                               {"Sqrt", sqrt},         {"Exp", exp},
                                               {"Log", log},           {"Reciprocal", reciprocal},
                                               {"Erf", erf},           {"Sin", sin},
                                               {"Cos", cos},           {"Tan", tan},
                                               {"Asin", asin},         {"Acos", acos},
                                               {"Atan", atan},         {"Sinh", sinh},
                                               {"Cosh", cosh},         {"Tanh", tanh},
                                               {"Asinh", asinh},       {"Acosh", acosh},
                                               {"Atanh", atanh},       {"Relu", relu},
                                               {"Sigmoid", sigmoid},   {"Mish", mish},
                                               {"Softplus", softplus}, {"HardSwish", hard_swish}});

constexpr auto binary_ops = std::to_array<Row>({{"Add", add},
                                                {"Sub", subtract},
                                                {"Mul", multiply},
                                                {"Div", divide},
                                                {"And", bit_and},
                                                {"Or", bit_or},
                                                {"Xor", bit_xor},
                                                {"BitwiseAnd", bit_and},
                                                {"BitwiseOr", bit_or},
                                                {"BitwiseXor", bit_xor}});

/// Before opset 7, broadcasting was asked for and could start at any axis.
Value second_operand(OnnxNode& node) {
  Value b = node.input(1);
  if (node.opset() >= 7) return b;
  node.ignore({"broadcast"});
  const int rank = node.input(0).rank();
  return node.has("axis") ? aligned_at(b, node.axis(rank), rank) : b;
}

Value fold_inputs(OnnxNode& node, Function function) {
  Value result;
  for (const Value& input : node.inputs()) result = result ? apply(function, result, input) : input;
  return result;
}

Value import_power(OnnxNode& node) {
  const Value base = node.input(0), exponent = second_operand(node);
  const bool is_mixed = !is_floating(base.type()) && is_floating(exponent.type());
  const DataType type = is_mixed ? DataType::f64 : base.type();
  return cast(apply(power, cast(base, type), cast(exponent, type)), base.type());
}

Value import_clip(OnnxNode& node) {
  Value x = node.input(0);
  const auto bound = [&](int index, std::string_view attribute) {
    if (node.opset() >= 11) return node.optional_input(index);
    return node.has(attribute) ? scalar_of(node.real(attribute), x.type()) : Value{};
  };
  Value low = bound(1, "min"), high = bound(2, "max");
  if (low) low = reshape(low, {});
  if (high) high = reshape(high, {});
  if (((low && high) || node.opset() < 11) && x.type() == DataType::f32) {
    const auto lowest = low ? uniform_value(low) : -infinity,
               highest = high ? uniform_value(high) : infinity;
    if (lowest && highest)
      return apply({clip, static_cast<float>(*lowest), static_cast<float>(*highest)}, x);
  }
  if (low) x = apply(maximum, x, low);
  return high ? apply(minimum, x, high) : x;
}

Value import_prelu(OnnxNode& node) {
  const Value x = node.input(0);
  Value slope = node.input(1);
  if (const auto number = uniform_value(slope); number && x.type() == DataType::f32) {
    return apply({leaky_relu, static_cast<float>(*number)}, x);
  }
  if (node.opset() < 7 && slope.rank() == 1 && x.rank() > 1) slope = aligned_at(slope, 1, x.rank());
  return apply(prelu, x, broadcast(slope, x.shape()));
}

Value import_activation(OnnxNode& node) {
  const auto parameter = [&](int which, float fallback) {
    return node.real(which == 0 ? "alpha" : "beta", fallback);
  };
  return apply(named_activation(node.op_type(), parameter), node.input(0));
}

Value import_is_inf(OnnxNode& node) {
  const Value x = node.input(0);
  const bool negative = node.flag("detect_negative", true),
             positive = node.flag("detect_positive", true);
  if (!negative && !positive) return broadcast(scalar_of(0, DataType::boolean), x.shape());
  return compare(equal, negative && positive ? apply(abs, x) : x,
                 scalar_of(positive ? infinity : -infinity, x.type()));
}

Entry cast_to(OnnxNode& node, DataType type) {
  node.ignore({"saturate", "round_mode"});  // they concern 8-bit reals only
  const Entry& input = node.entry(0);
  return input.value && input.declared_type == type ? input : Entry::of(cast(node.input(0), type));
}

Values import_dropout(OnnxNode& node) {
  node.ignore({"ratio", "seed"});
  const bool is_training =
      node.opset() < 7 ? !node.flag("is_test") : node.has_input(2) && node.constant_integer(2) != 0;
  require(!is_training || (node.has_input(1) && uniform_value(node.input(1)) == 0.0),
          "training mode is not supported");
  node.ignore_input(1);
  const Value x = node.input(0);
  return {x, broadcast(scalar_of(1, node.opset() < 10 ? x.type() : DataType::boolean), x.shape())};
}

void add_activations(OpTable& table) {
  for (const std::string_view op : {"LeakyRelu", "Elu", "HardSigmoid"})
    table.add(op, import_activation);
  table.add("Clip", import_clip);
  table.add("PRelu", import_prelu);
  table.add("Gelu", [](OnnxNode& node) {
    return apply(node.choice<Function>("approximate", {{"none", gelu}, {"tanh", gelu_tanh}}),
                 node.input(0));
  });
  table.add("com.microsoft.Gelu", [](OnnxNode& node) { return apply(gelu, node.input(0)); });
  table.add("com.microsoft.BiasGelu",
            [](OnnxNode& node) { return apply(gelu, fold_inputs(node, add)); });
  table.add("com.microsoft.FastGelu", [](OnnxNode& node) {
    return apply(gelu_tanh, node.has_input(1) ? fold_inputs(node, add) : node.input(0));
  });
  for (const auto& [op, fallback] :
       {std::pair{"Swish", 1.0F}, {"com.microsoft.QuickGelu", 1.702F}}) {
    table.add(op, [fallback](OnnxNode& node) {
      return node.input(0) * apply(sigmoid, node.input(0) * node.real("alpha", fallback));
    });
  }
  table.add("Selu", [](OnnxNode& node) {
    require(node.opset() >= 6, "its defaults before opset 6 are not supported");
    return apply({elu, node.real("alpha", 1.67326319F)}, node.input(0)) *
           node.real("gamma", 1.05070102F);
  });
  table.add("Celu", [](OnnxNode& node) {
    const float alpha = node.real("alpha", 1);
    const Value x = node.input(0);
    if (alpha > 0) return apply({elu, 1}, x / alpha) * alpha;
    return apply(relu, x) + apply(minimum, (apply(exp, x / alpha) - 1.0) * alpha, 0);
  });
  table.add("Softsign",
            [](OnnxNode& node) { return node.input(0) / (apply(abs, node.input(0)) + 1.0); });
}

void add_comparisons(OpTable& table) {
  struct Comparison {
    std::string_view op;
    Function function;
    bool swapped;
  };
  for (const auto& row : {Comparison{"Equal", equal, false},
                          {"Less", less, false},
                          {"Greater", less, true},
                          {"LessOrEqual", less_equal, false},
                          {"GreaterOrEqual", less_equal, true}}) {
    table.add(row.op, [row](OnnxNode& node) {
      const Value a = node.input(0), b = second_operand(node);
      return compare(row.function, row.swapped ? b : a, row.swapped ? a : b);
    });
  }
  table.add("Not", [](OnnxNode& node) { return logical_not(node.input(0)); });
  table.add("IsNaN", [](OnnxNode& node) {
    return logical_not(compare(equal, node.input(0), node.input(0)));
  });
  table.add("IsInf", import_is_inf);
  table.add("Where",
            [](OnnxNode& node) { return select(node.input(0), node.input(1), node.input(2)); });
}

}  // namespace

Activation named_activation(std::string_view name,
                            const std::function<float(int, float)>& parameter) {
  if (name == "LeakyRelu") return {leaky_relu, parameter(0, 0.01F)};
  if (name == "Elu") return {elu, parameter(0, 1)};
  if (name == "HardSigmoid") return {hard_sigmoid, parameter(0, 0.2F), parameter(1, 0.5F)};
  if (name == "Clip") return {clip, parameter(0, -infinity), parameter(1, infinity)};
  const auto* const row = std::ranges::find(unary_ops, name, &Row::first);
  require(row != unary_ops.end(), "activation {} is not supported", name);
  return {row->second};
}

Value aligned_at(const Value& x, int axis, int rank) {
  require(axis + x.rank() <= rank, "{} does not fit rank {} from axis {} on", x.shape(), rank,
          axis);
  Shape shape = x.shape();
  shape.resize(rank - axis, 1);
  return reshape(x, shape);
}

void add_elementwise_ops(OpTable& table) {
  for (const Row& row : unary_ops) table.add(row.first, import_activation);
  for (const Row& row : binary_ops) {
    table.add(row.first, [row](OnnxNode& node) {
      return apply(row.second, node.input(0), second_operand(node));
    });
  }
  for (const Row& row : {Row{"Sum", add}, {"Min", minimum}, {"Max", maximum}}) {
    table.add(row.first, [row](OnnxNode& node) { return fold_inputs(node, row.second); });
  }
  table.add("Mean", [](OnnxNode& node) { return fold_inputs(node, add) / node.input_count(); });
  table.add("Pow", import_power);
  table.add("Mod", [](OnnxNode& node) {
    return apply(node.flag("fmod") ? remainder : modulo, node.input(0), node.input(1));
  });
  table.add("BitShift", [](OnnxNode& node) {
    require(node.has("direction"), "attribute direction is missing");
    const auto function =
        node.choice<Function>("direction", {{"LEFT", shift_left}, {"RIGHT", shift_right}});
    return apply(function, node.input(0), node.input(1));
  });
  table.add("BitwiseNot", [](OnnxNode& node) { return apply(bit_xor, node.input(0), -1.0); });
  table.add("Cast",
            [](OnnxNode& node) { return cast_to(node, from_onnx_type(node.integer("to"))); });
  table.add("CastLike", [](OnnxNode& node) { return cast_to(node, node.entry(1).declared_type); });
  table.add("Identity", [](OnnxNode& node) { return node.entry(0); });
  table.add("Dropout", import_dropout);
  add_activations(table);
  add_comparisons(table);
}

}  // namespace pipit::compiler
