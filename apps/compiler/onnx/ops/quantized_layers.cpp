// Ops that take and give integers: each is its float twin between a dequantization and a
// quantization.
#include "apps/compiler/onnx/ops/quantization.h"
#include "apps/compiler/onnx/ops/table.h"

namespace pipit::compiler {
namespace {

/// One number, or else one for each index of `axis` of a tensor of `rank` axes.
Value spread(const Value& values, int axis, int rank) {
  if (!values) return {};
  if (values.elements() == 1) return reshape(values, {});
  return values.rank() == 1 ? along_axis(values, resolve_axis(axis, rank), rank) : values;
}

/// From the inputs `first` and `first` + 1. A missing zero point is 0 of `type`.
Scaling scaling_at(OnnxNode& node, int first, DataType type, int axis = 0, int rank = 0) {
  const Value zero_point = node.has_input(first + 1) ? node.input(first + 1) : scalar_of(0, type);
  return {spread(node.input(first), axis, rank), spread(zero_point, axis, rank)};
}

/// The input `index`, which its scale and zero point follow.
Value real_input(OnnxNode& node, int index, std::optional<int> axis = {}) {
  const Value x = node.input(index);
  return dequantize(x,
                    scaling_at(node, index + 1, x.type(), axis.value_or(0), axis ? x.rank() : 0));
}

Value as_float_op(OnnxNode& node, std::string_view op, const Values& inputs) {
  node.become(op, inputs);
  return (*find_importer(op))(node).at(0).value;
}

/// A bias of i32 counts in steps of the product of both scales.
Value real_bias(OnnxNode& node, int index) {
  if (!node.has_input(index)) return {};
  return cast(node.input(index), DataType::f32) *
         (spread(node.input(1), 0, 0) * spread(node.input(4), 0, 1));
}

Value import_convolution(OnnxNode& node) {
  const Scaling result = scaling_at(node, 6, node.input(0).type());
  return quantize(
      as_float_op(node, "Conv", {real_input(node, 0), real_input(node, 3, 0), real_bias(node, 8)}),
      result);
}

Value import_matmul(OnnxNode& node) {
  const Value y = matmul(real_input(node, 0, -2), real_input(node, 3, -1));
  return quantize(y, scaling_at(node, 6, node.input(0).type(), -2, y.rank()));
}

Value import_gemm(OnnxNode& node) {
  const auto result =
      node.has_input(7) ? std::optional(scaling_at(node, 7, node.input(0).type())) : std::nullopt;
  const Value bias = real_bias(node, 6);
  const Value y =
      as_float_op(node, "Gemm",
                  {real_input(node, 0), real_input(node, 3, node.flag("transB") ? 0 : 1),
                   bias ? bias * node.real("alpha", 1) : bias});
  return result ? quantize(y, *result) : y;
}

/// For `count` operands with their scalings from input `first` on, and then the result's.
Value import_twin(OnnxNode& node, std::string_view op, int count, int first = 0) {
  Values inputs;
  if (first > 0) inputs.push_back(node.input(0));
  for (int index = 0; index < count; ++index) inputs.push_back(real_input(node, first + 3 * index));
  const Scaling result = scaling_at(node, first + 3 * count, node.input(first).type());
  const int rank = inputs[0].rank();
  const bool is_turned = op.ends_with("Pool") && node.flag("channels_last") && rank > 2;
  if (is_turned) inputs[0] = transpose(inputs[0], inverse(channels_last(rank)));
  const Value y = as_float_op(node, op, inputs);
  return quantize(is_turned ? transpose(y, channels_last(rank)) : y, result);
}

Value import_softmax(OnnxNode& node) {
  const Value x = real_input(node, 0);
  const int axis = node.axis(x.rank(), -1);
  // Before opset 13 it ran over all axes from that one on.
  const Value rows =
      node.integer("opset") >= 13
          ? x
          : reshape(x, {extent_of(x.shape(), 0, axis), extent_of(x.shape(), axis, x.rank())});
  const Value y = real_layer(Op::softmax, {rows}, rows.shape(),
                             {.axis = node.integer("opset") >= 13 ? axis : 1});
  return quantize(reshape(y, x.shape()), scaling_at(node, 3, node.input(0).type()));
}

Value import_concat(OnnxNode& node) {
  Values parts;
  for (int index = 2; index < node.input_count(); index += 3)
    parts.push_back(real_input(node, index));
  const Scaling result = scaling_at(node, 0, node.input(2).type());
  return quantize(as_float_op(node, "Concat", parts), result);
}

Value centred(const Value& integers, const Value& zero_point, DataType type) {
  return zero_point ? cast(integers, type) - cast(zero_point, type) : cast(integers, type);
}

/// In f32, without the scales. With the left zero point taken out, the left operand stays bytes.
Value real_product(const Value& a, const Value& a_zero, const Value& b, const Value& b_zero) {
  const Value right = centred(b, spread(b_zero, -1, b.rank()), DataType::f32),
              zero = spread(a_zero, -2, a.rank());
  if (!zero || b.constant() == nullptr || b.rank() != 2 || a.rank() < 2 || !a.reading({}))
    return matmul(centred(a, zero, DataType::f32), right);
  return matmul(a.reading({}), right) +
         cast(zero, DataType::f32) * apply(Function::negate, reduce(right, {0}, Reduction::sum));
}

/// The exact integers are pruned if all that reads them is a cast to f32.
Value import_integer_matmul(OnnxNode& node) {
  const Value a = node.input(0), b = node.input(1), a_zero = node.optional_input(2),
              b_zero = node.optional_input(3);
  Value y = matmul(centred(a, spread(a_zero, -2, a.rank()), DataType::i32),
                   centred(b, spread(b_zero, -1, b.rank()), DataType::i32));
  if (y.constant() == nullptr) y.set_reading({}, real_product(a, a_zero, b, b_zero));
  return y;
}

Value import_integer_convolution(OnnxNode& node) {
  const auto in = [&](DataType type) {
    return convolution(
        node, centred(node.input(0), spread(node.optional_input(2), 0, 0), type),
        centred(node.input(1), spread(node.optional_input(3), 0, node.input(1).rank()), type));
  };
  Value y = in(DataType::i32);
  if (y.constant() == nullptr) y.set_reading({}, in(DataType::f32));
  return y;
}

Value scaled_and_biased(const Value& product, const Value& scale, const Value& bias) {
  return bias ? product * scale + bias : product * scale;
}

Value import_dynamic_matmul(OnnxNode& node) {
  const auto [a, scaling] = quantize_dynamically(node.input(0));
  return scaled_and_biased(
      real_product(a, scaling.zero_point, node.input(1), node.optional_input(3)),
      scaling.scale * node.input(2), node.optional_input(4));
}

Value import_matmul_to_float(OnnxNode& node) {
  return scaled_and_biased(
      real_product(node.input(0), node.optional_input(4), node.input(1), node.optional_input(5)),
      node.input(2) * node.input(3), node.optional_input(6));
}

}  // namespace

void add_quantized_layers(OpTable& table) {
  table.add("QLinearConv", import_convolution);
  table.add("QLinearMatMul", import_matmul);
  table.add("ConvInteger", import_integer_convolution);
  table.add("MatMulInteger", import_integer_matmul);
  table.add("com.microsoft.QGemm", import_gemm);
  table.add("com.microsoft.QLinearConcat", import_concat);
  table.add("com.microsoft.QLinearSoftmax", import_softmax);
  table.add("com.microsoft.DynamicQuantizeMatMul", import_dynamic_matmul);
  table.add("com.microsoft.MatMulIntegerToFloat", import_matmul_to_float);
  table.add("com.microsoft.QLinearWhere",
            [](OnnxNode& node) { return import_twin(node, "Where", 2, 1); });
  constexpr std::string_view prefix = "com.microsoft.QLinear";
  for (const std::string_view name :
       {"com.microsoft.QLinearAdd", "com.microsoft.QLinearMul", "com.microsoft.QLinearSigmoid",
        "com.microsoft.QLinearLeakyRelu", "com.microsoft.QLinearAveragePool",
        "com.microsoft.QLinearGlobalAveragePool"}) {
    const std::string_view op = name.substr(prefix.size());
    table.add(name, [op](OnnxNode& node) {
      return import_twin(node, op, op == "Add" || op == "Mul" ? 2 : 1);
    });
  }
}

}  // namespace pipit::compiler
